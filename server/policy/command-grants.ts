// Works out which pattern to offer when a person wants an approval of a command remembered. Most commands get their
// program and subcommand. Destructive ones and interpreters get their exact words, since one more word changes all.
import { parseArguments } from '../shell/arguments';
import { programName, literal, type SimpleCommand } from '../shell/command';
import { isListed, syntaxOf } from '../shell/tools';
import { escapeWord } from './matching/command-pattern';

const DESTRUCTIVE = 'rm rmdir mv dd shred truncate chmod chown kill pkill killall find rsync sudo doas su';
const DESTRUCTIVE_SUBCOMMANDS =
  'push reset clean checkout restore rebase branch stash rm rmi delete destroy prune publish unpublish';
export const INTERPRETER =
  /^(python|pypy|node|deno|ruby|perl|php|lua|[a-z]{0,2}sh|g?awk|sed|osascript|eval)[\d.]*$/;
/** The arguments of these programs only choose among the project's own tests and sources. */
const RUNNERS = 'pytest jest vitest mocha tsc eslint prettier ruff mypy rspec';
/** After one of these subcommands, the next word says what really runs. */
const OPEN_SUBCOMMANDS = 'run exec x dlx compose';

/** Returns whether a grant for these words covers them alone, with no further word after them. */
export function isExactGrant([program = '', ...rest]: string[]): boolean {
  const name = programName(program);
  const { operands, options } = parseArguments(name, rest.map(literal));
  if (INTERPRETER.test(name)) return options.some((option) => option.name !== '-m');
  if (isListed(DESTRUCTIVE, name)) return rest.length > 0;
  return isDestructiveSubcommand(name, operands[0]?.text);
}

function isDestructiveSubcommand(program: string, subcommand = ''): boolean {
  return syntaxOf(program).hasSubcommands === true && isListed(DESTRUCTIVE_SUBCOMMANDS, subcommand);
}

/** Returns the pattern to offer for a command, or null where none would be narrow enough. */
export function commandGrant({ words, altered }: SimpleCommand): string | null {
  const [program, ...rest] = words;
  if (!program?.known || altered) return null;
  const name = programName(program.text);
  const { operands } = parseArguments(name, rest);
  const subcommand = operands[0]?.text ?? '';

  let grantedWords = words;
  if (isListed(RUNNERS, name)) {
    grantedWords = [program];
  } else if (INTERPRETER.test(name) || isListed(DESTRUCTIVE, name)) {
    // Without an operand, the program takes its instructions from its input, which no pattern covers.
    if (operands.length === 0 || subcommand === '-') return null;
  } else if (syntaxOf(name).hasSubcommands && !isDestructiveSubcommand(name, subcommand)) {
    const depth = isListed(OPEN_SUBCOMMANDS, subcommand) || isListed('gh aws gcloud', name) ? 2 : 1;
    const named = operands.slice(0, depth);
    if (named.length < depth) return null;
    if (!named.some((word) => INTERPRETER.test(word.text))) grantedWords = [program, ...named];
  }
  return grantedWords.every((word) => word.known)
    ? grantedWords.map((word) => escapeWord(word.text)).join(' ')
    : null;
}
