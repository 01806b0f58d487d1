const FOLDER = String.raw`(?:cd +(?:'(?<single>[^']+)'|"(?<double>[^"$\x60\\]+)"|(?<bare>[\w./@+][\w./@+-]*)) *&& *)?`;
const OPENING = new RegExp(
  String.raw`^${FOLDER}apply_?patch *<< *(?<quote>['"]?)(?<end>\w+)\k<quote> *\r?\n`,
);

/**
 * Takes the patch out of a command that is only `[cd FOLDER &&] apply_patch <<END`. Codex gives no shell such a
 * command.
 */
export function patchInShell(command: string): { patch: string; folder: string } | null {
  const text = command.trim();
  const opening = OPENING.exec(text);
  if (!opening?.groups) return null;
  const { single, double, bare, end } = opening.groups;
  const lines = text.slice(opening[0].length).split(/\r?\n/);
  if (lines.indexOf(end ?? '') !== lines.length - 1) return null;
  return { patch: lines.slice(0, -1).join('\n'), folder: single ?? double ?? bare ?? '.' };
}

/** No line of a patch that Airlock writes starts with a letter, so none can end the heredoc. */
export function asHeredoc(patch: string): string {
  return `apply_patch <<'PATCH'\n${patch}\nPATCH`;
}
