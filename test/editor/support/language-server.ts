import { readdirSync, readFileSync } from 'node:fs';
import { unlessMissing } from '../../../server/support/errors';

/** Says whether this world's editor has started the language server. The tests have a process namespace of their own. */
export function isLanguageServerRunning(world) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((id) => unlessMissing(() => readFileSync(`/proc/${id}/cmdline`, 'utf8')) ?? '')
    .some((line) => line.includes(world.base) && line.includes('language-server.js'));
}
