// Says which other commands may stand in one text with a command that its rule gives something.
import type { Level } from '../protocol/decision';
import type { Analysis, SimpleCommand } from '../shell/command';
import { isListed } from '../shell/tools';

/** Bash has these built in, a stand-in itself needs them, or they must stay confined, as git's hooks must. */
const WITHOUT_STAND_IN = '. [ bash cat command echo env eval exec git kill printf pwd read source test type';
const WRITES_NO_FILE = 'cat cut echo grep head jq printf tail tr wc';

/** The arguments with which a program reads only its input, and passes lines on whole, so that secrets are still found. */
const LINE_FILTERS = new Map([
  ['cat', /^$/],
  ['head', /^(-\d+|-n\0?\d+)?$/],
  ['tail', /^(-\d+|-n\0?\+?\d+)?$/],
  ['wc', /^-l$/],
  ['grep', /^((-[EFcinvw]+|-[ABCm]\0?\d+)\0)*[^-\0][^\0]*$/],
]);

function isLineFilter({ words, altered }: SimpleCommand): boolean {
  const [program = '', ...args] = words.map(({ text }) => text);
  const shape = LINE_FILTERS.get(program);
  return !altered && words.every(({ known }) => known) && shape?.test(args.join('\0')) === true;
}

/** The commands that only pass on some lines of another's output. A redirect could give one a file in its place. */
export function lineFiltersIn({ commands, files, evaluatesText }: Analysis): Set<SimpleCommand> {
  const operands = new Set(commands.flatMap(({ words }) => words));
  const readsMore =
    evaluatesText || files.some(({ action, word }) => action === 'read' && !operands.has(word));
  return new Set(readsMore ? [] : commands.filter(isLineFilter));
}

/** The name under which a stand-in on `PATH` would take this command's place. */
export function standInName({ words: [program] }: SimpleCommand): string | undefined {
  const name = program?.known && /^\w[\w.+-]*$/.test(program.text) ? program.text : undefined;
  return name && !isListed(WITHOUT_STAND_IN, name) ? name : undefined;
}

/**
 * A program on the host must not meet files that nobody has judged. Staged writes can be landed first. Where writes
 * land at once, the `others` in the text must not be able to write.
 */
export function allowsStandIns(level: Level, analysis: Analysis, others: SimpleCommand[]): boolean {
  if (level !== 'confined') return level === 'staged';
  const writesNothing = ({ words: [program], altered }: SimpleCommand): boolean =>
    !altered && program?.known === true && isListed(WRITES_NO_FILE, program.text);
  return (
    !analysis.evaluatesText &&
    others.every(writesNothing) &&
    analysis.files.every(({ action }) => action === 'read')
  );
}
