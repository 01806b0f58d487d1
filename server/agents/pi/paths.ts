// pi's tools rewrite a path before they open it, so Airlock must judge what comes of that.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

const OTHER_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;

/** Where no file has the name, `read` tries the ways in which macOS spells a screenshot's, in this order. */
function spellingsOf(path: string): string[] {
  const [decomposed, curly] = [path.normalize('NFD'), (text: string) => text.replaceAll("'", '\u2019')];
  return [path, path.replace(/ (?=[AP]M\.)/gi, '\u202f'), decomposed, curly(path), curly(decomposed)];
}

/** Gives the absolute path that `tool` opens when it is given `written`. */
export function openedPath(tool: string, written: string, cwd: string, home: string): string {
  const plain = written.replace(/^@/, '').replace(OTHER_SPACES, ' ');
  const path = resolve(
    cwd,
    plain.replace(/^~(?=\/|$)/, () => home),
  );
  return (tool === 'read' && spellingsOf(path).find((one) => existsSync(one))) || path;
}
