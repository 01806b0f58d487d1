/** Keys that run no program and send nothing elsewhere, as `section.key` or `section.*.key`. */
const HARMLESS_KEYS = new Set(
  (
    'branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base remote.*.fetch ' +
    'user.name user.email init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote ' +
    'fetch.prune core.autocrlf core.eol core.filemode core.ignorecase core.quotepath core.symlinks ' +
    'core.logallrefupdates core.precomposeunicode core.abbrev gc.auto rerere.enabled ' +
    'merge.conflictstyle rebase.autostash rebase.autosquash diff.renames diff.algorithm log.date ' +
    'commit.gpgsign tag.gpgsign'
  ).split(' '),
);

/** `key` is `section.key` or `section.subsection.key`. */
export function isHarmlessGitSetting(key: string, value: string): boolean {
  const general = key.toLowerCase().replace(/\..*\./s, '.*.');
  // A branch's remote may also be a URL or a path, which would send the next push there.
  if (general === 'branch.*.remote' || general === 'branch.*.pushremote') return /^([\w-]+|\.)$/.test(value);
  return HARMLESS_KEYS.has(general) || /^(color|advice|status|column)\./.test(general);
}

/** Returns whether two texts of git's configuration differ in harmless settings only. */
export function isHarmlessGitChange(before: string | null, after: string | null): boolean {
  if (before === null || after === null) return false;
  const [old, current] = [significantLines(before), significantLines(after)];
  return old !== null && old === current;
}

/** Returns all but the harmless settings, in order. It returns null where git might read the text differently. */
export function significantLines(text: string): string | null {
  const significant: string[] = [];
  let section = '';
  for (const line of text.split('\n').map((raw) => raw.replace(/^[ \t]+/, '').replace(/\r$/, ''))) {
    if (line.endsWith('\\') || /[\r\0]/.test(line)) return null;
    if (line === '' || /^[#;]/.test(line)) continue;
    const header = /^\[([\w.-]+)(?: "([^"\\]*)")?\]$/.exec(line);
    const setting = /^([A-Za-z][\w-]*)[ \t]*(?:=[ \t]*(.*))?$/s.exec(line);
    if (header) section = header[2] === undefined ? `${header[1]}` : `${header[1]}.${header[2]}`;
    else if (!setting) return null;
    else if (!isHarmlessGitSetting(`${section}.${setting[1]}`, setting[2] ?? ''))
      significant.push(`${section} ${line}`);
  }
  return significant.join('\n');
}
