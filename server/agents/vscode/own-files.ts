import { basename, dirname, join } from 'node:path';
import type { CallRequest } from '../../gate';

const TRANSCRIPT = /^(.*)[\\/]workspaceStorage[\\/][^\\/]+[\\/][^\\/]+[\\/]transcripts[\\/][\w-]+\.jsonl$/;
const BUNDLED_SKILLS =
  /^.*[\\/]extensions[\\/](?:copilot|github\.copilot-chat-[\d.]+)[\\/]assets[\\/]prompts(?=[\\/])/;
const MEMORIES = join('memory-tool', 'memories');

/** Lists what VS Code keeps for this conversation. The transcript's path shows where its storage is. */
function stored(transcript: string, targets: string[]): string[] {
  const user = TRANSCRIPT.exec(transcript)?.[1];
  if (!user) return [];
  const storage = dirname(dirname(transcript));
  // All windows save long terminal output in one folder, so only a file whose random name the model knows is open.
  const terminals = [join(user, 'caches'), dirname(user)].map((one) => join(one, 'copilot-terminal-output'));
  return [
    join(storage, 'chat-session-resources', basename(transcript, '.jsonl')),
    join(storage, MEMORIES),
    join(user, 'globalStorage', 'github.copilot-chat', MEMORIES),
    join(user, 'prompts'),
    ...targets.filter((path) => terminals.includes(dirname(path)) && path.endsWith('.txt')),
  ];
}

/** Lists the places where the Local agent sends its model for a long result, its notes and its skills. */
export function ownFiles(home: string, transcript: string, targets: string[]): CallRequest['ownFiles'] {
  return [
    ...stored(transcript, targets),
    ...['.copilot', '.agents', '.claude'].map((folder) => join(home, folder, 'skills')),
    ...targets.flatMap((path) => BUNDLED_SKILLS.exec(path)?.[0] ?? []),
  ].map((path) => ({ action: 'read', path }));
}
