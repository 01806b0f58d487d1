// Unreviewed code may run in a confined agent's process, and can send the daemon any message. So such a message opens no
// more than the process has already, or than the person's own settings name.
import { basename } from 'node:path';
import type { Draft } from '../../drafts/draft';
import { SESSION_VARIABLE } from '../../protocol/transport/endpoint';
import type { McpOpening } from '../../protocol/mcp';
import { tryLstat } from '../../sandbox/files';
import { describeProcess } from '../../sandbox/processes';
import type { Session } from '../../sessions/session';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { oneLine } from '../../support/text';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { CallRequest } from '../call';

/** Leaves out the places that a hook's message names as the agent's own, and that are not. */
export function confineOwnFiles(
  { confinedAgent: agent }: Session,
  ownFiles: CallRequest['ownFiles'],
): CallRequest['ownFiles'] {
  if (!agent) return ownFiles;
  const { own } = agent.requireAttachment();
  return ownFiles?.filter(({ action, path }) =>
    action === 'write'
      ? own.isLasting(path)
      : isWithin(own.places.folder, path) || (isWithin('/tmp', path) && !tryLstat(path)),
  );
}

/** Gives what an `airlock mcp` that a confined agent has started may ask for. */
export function confineOpening(draft: Draft, opening: McpOpening): McpOpening {
  const { agent, workspace } = draft;
  if (!agent) throw new Refusal(`${draft.id} has no agent any more`);
  const { env, ticket, named } = agent.requireAttachment();
  const { argv = [], read = [], env: passed = [] } = opening.server ?? {};
  const paths = [...argv.filter((word) => word.includes('/')), ...read];
  const unknown = [...paths.map((path) => basename(path)), ...passed].find((word) =>
    word.split(/[^\w.@-]+/).some((part) => part && !named.has(part)),
  );
  if (unknown !== undefined)
    throw new Refusal(
      `in a draft, a server gets only what the agent's settings name, and ${oneLine(unknown)} is not among that`,
    );
  // Its processes have other ids among themselves than they have for the daemon.
  const identityOf = (inner: string): string | undefined => {
    const pid = agent.processWithId(Number.parseInt(inner, 10));
    return pid === undefined ? undefined : describeProcess(pid)?.identity;
  };
  const own = Object.entries(opening.env).filter(([name]) => passed.includes(name));
  return {
    ...opening,
    key:
      opening.key
        .split(',')
        .flatMap((one) => identityOf(one) ?? [])
        .join() || draft.id,
    session: undefined,
    cwd: isWithin(workspace.root, canonicalOrSame(opening.cwd)) ? opening.cwd : workspace.root,
    env: { ...env, ...Object.fromEntries(own), [SESSION_VARIABLE]: ticket },
  };
}
