import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentRule, CallRequest } from '../../gate';
import { unlessMissing } from '../../support/errors';
import { parseRules } from './rules';

export const AGENT = 'codex';
/** Codex gives its commands this variable, and not its hooks. */
export const THREAD_VARIABLE = 'CODEX_THREAD_ID';

/** The part of a hook message that shows where Codex keeps its files. */
interface WithTranscript {
  transcript_path?: string | null;
}

/** Finds Codex's home folder from the transcript's path, which is `sessions/YEAR/MONTH/DAY/TRANSCRIPT` in it. */
function codexHomeOf({ transcript_path }: WithTranscript): string | undefined {
  return /^(.+)[\\/]sessions[\\/]\d{4}[\\/]\d\d[\\/]\d\d[\\/][^\\/]+$/.exec(transcript_path ?? '')?.[1];
}

export function homeOf(message: WithTranscript, home: string): string {
  return codexHomeOf(message) ?? join(home, '.codex');
}

/** Codex has its model read skills with ordinary commands. */
export function ownFiles(message: WithTranscript): CallRequest['ownFiles'] {
  const home = codexHomeOf(message);
  return home ? ['skills', 'plugins'].map((name) => ({ action: 'read', path: join(home, name) })) : [];
}

/** Reads the user's own Codex rules. Codex sees only a command's wrapper, so Airlock applies them instead. */
export function ownRules(message: WithTranscript, root: string, home: string): AgentRule[] {
  return ['/etc/codex', homeOf(message, home), join(root, '.codex')]
    .map((folder) => join(folder, 'rules'))
    .flatMap((folder) => (unlessMissing(() => readdirSync(folder)) ?? []).map((name) => join(folder, name)))
    .filter((source) => source.endsWith('.rules'))
    .flatMap((source) => parseRules(unlessMissing(() => readFileSync(source, 'utf8')) ?? '', source));
}
