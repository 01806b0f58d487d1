import type { McpOpening } from '../../protocol/mcp';
import { SESSION_VARIABLE } from '../../protocol/transport/endpoint';
import type { Session } from '../../sessions/session';
import { conversationName } from '../../sessions/session-records';
import type { Sessions } from '../../sessions/sessions';
import { findWorkspace } from '../../workspace/workspace';
import type { Services } from '../services';

/** Several like connections may be open at once, so each key gets a number. If one was frozen, all get that key. */
function numberedKey(sessions: Sessions, agent: string, stem: string): string {
  let free: string | undefined;
  for (let number = 0; ; number++) {
    const key = `${stem}\n${number}`;
    const open = sessions.find(agent, key);
    const known = open ?? sessions.records.conversation(conversationName(agent, key));
    if (known?.state?.frozen) return key;
    if (!open) free ??= key;
    if (!known) return free ?? key;
  }
}

/** Clients restart a server that has ended, so each run goes on with the last one's conversation and its restrictions. */
export async function sessionOfConnection(
  { sessions, folders }: Pick<Services, 'sessions' | 'folders'>,
  opening: McpOpening,
  server: string,
): Promise<Session> {
  if (opening.session) return sessions.get(opening.session);
  const { agent = 'mcp', cwd, env } = opening;
  const workspace = findWorkspace(cwd, folders.home);
  const key = numberedKey(sessions, agent, [opening.key, workspace.root, server].join('\n'));
  return (
    sessions.find(agent, key) ??
    sessions.start({ workspace, agent, key, sessionToken: env[SESSION_VARIABLE] })
  );
}
