// Finds what a command missed, in its text and in the end of its output. These are guesses, which only ever add a note.

const MISSING_FILE =
  /no such|ENOENT|EACCES|NoSuchFile|not ?found|not exist|non-?exist|n't exist|not an? (existing|valid|git|dir|file)|permission denied|operation not permitted|no rule to make|(cannot|can't|could ?n[o']t|unable to|failed to) (find|open|read|load|access|stat|resolve|locate|change)/i;
const MISSING_SETTING =
  /\benv(ironment)?[ _-]?var|\b(is not|isn't|must be|not) set\b|unbound variable|KeyError|\b(missing|no|invalid)\b.{0,30}(key|token|secret|password|credential|_URL)/i;
const LINE_LENGTH = 1000;
const MAX_LINES = 40;
const MAX_PATHS = 200;

function linesMatching(output: string, symptom: RegExp): string[] {
  const lines = output.split(/[\r\n]+/).map((line) => line.slice(0, LINE_LENGTH));
  return lines.filter((line) => symptom.test(line)).slice(-MAX_LINES);
}

/** The words that may be paths, on the lines that say that a file is missing. A path with spaces is quoted or set off by colons. */
export function pathsMissedIn(output: string): string[] {
  const words = linesMatching(output, MISSING_FILE).flatMap((line) => [
    ...line.split(/['"`‘’“”]/),
    ...line.split(': '),
    ...line.split(/[\s'"`‘’“”()[\]<>,;=]+/).map((word) => word.replace(/(:\d+)*[.:]?$/, '')),
  ]);
  const paths = words.map((word) => word.replace(/^file:\/\//, '')).filter((word) => /[./]/.test(word));
  return [...new Set(paths)].slice(0, MAX_PATHS);
}

/** The lines that say that a setting, such as a variable, is missing. */
export function settingsMissedIn(output: string): string {
  return linesMatching(output, MISSING_SETTING).join('\n');
}

export function wordsIn(text: string): Set<string> {
  return new Set(text.match(/\w+/g));
}

/** The variables that a command's text reads, and does not set itself. */
export function variablesReadBy(text: string): Set<string> {
  const namesBy = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = '']) => name);
  const assigned = new Set(namesBy(/\b(\w+)=/g));
  const read = namesBy(/(?:\$\{?#?|(?:printenv |env\.|(?:env|environ|environ\.get)[[(]\\?['"]))(\w+)/g);
  return new Set(read.filter((name) => !assigned.has(name)));
}
