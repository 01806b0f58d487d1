// Matches a command against `run` rules, which are indexed by program and subcommand. Where a word cannot be known, a
// pattern that would give the agent more does not match, and one that restricts it counts as a guessed match.
import { type Arguments, parseArguments } from '../../shell/arguments';
import type { SimpleCommand } from '../../shell/command';
import { isExactGrant } from '../command-grants';
import {
  type CommandPattern,
  couldFit,
  fitsArguments,
  fitsUnknownSubcommand,
  isSurely,
  namesOf,
  parseCommandPattern,
} from './command-pattern';
import { loosens, type Match, patternsOf, restricts, type Rule, withoutExcepted } from '../rule';
import { matchesWildcard, getOrCreate, WildcardIndex } from './wildcard';

interface Entry {
  rule: Rule;
  except: boolean;
  pattern: CommandPattern;
}

/** The patterns of one program, by their first operand. */
interface Program {
  name: string[];
  all: Entry[];
  bySubcommand: WildcardIndex<Entry>;
}

/** The `run` rules of one layer. */
export class CommandRules {
  private readonly programs = new Map<string, Program>();
  private readonly index = new WildcardIndex<Program>();

  constructor(rules: Rule[]) {
    for (const rule of rules) {
      for (const { text, except } of patternsOf(rule, 'run')) {
        const pattern = parseCommandPattern(text);
        const program = getOrCreate(this.programs, JSON.stringify(pattern.baseName), () => {
          const made = { name: pattern.baseName, all: [], bySubcommand: new WildcardIndex<Entry>() };
          this.index.add(pattern.baseName, made);
          return made;
        });
        const entry = { rule, except, pattern };
        program.all.push(entry);
        program.bySubcommand.add(pattern.operands[0] ?? ['', ''], entry);
      }
    }
  }

  matches(command: SimpleCommand): Match[] {
    const [program, ...rest] = command.words;
    if (!program) return [];
    const args = parseArguments(program.text, rest);
    const [first] = args.operands;
    const programs = namesOf(program.text).flatMap((name) =>
      this.index.candidates(name).filter((known) => matchesWildcard(known.name, name)),
    );
    const hits = [...new Set(programs)]
      .flatMap((known) =>
        first?.known === false ? known.all : known.bySubcommand.candidates(first?.text ?? ''),
      )
      .flatMap((entry) => hitOf(entry, command, args) ?? []);
    return withoutExcepted(program.known ? hits : [...hits, ...this.guesses(command)]);
  }

  /** Returns the `deny` and `ask` rules whose other words follow an unknown program. */
  private guesses({ words: [, ...rest] }: SimpleCommand): (Match & { except: boolean })[] {
    return [...this.programs.values()].flatMap(({ name, all }) => {
      const args = parseArguments(name.join(''), rest);
      return all
        .filter(
          ({ rule, except, pattern }) =>
            !except && isGuessable(rule, pattern) && fitsArguments(pattern, args),
        )
        .map(({ rule }) => ({ rule, except: false, direct: false, guessed: true }));
    });
  }
}

function isGuessable(rule: Rule, pattern: CommandPattern): boolean {
  return restricts(rule) && pattern.words.length > 1;
}

function hitOf(
  { rule, except, pattern }: Entry,
  command: SimpleCommand,
  args: Arguments,
): (Match & { except: boolean }) | null {
  const hit = { rule, except, direct: true };
  if (except && rule.effect === 'allow') return couldFit(pattern, command, args) ? hit : null;
  const fits = fitsArguments(pattern, args);
  if (loosens(rule, except)) {
    const isWider = rule.origin === 'grant' && isExactGrant(pattern.words) && goesBeyond(pattern, args);
    // Airlock's harmless commands are harmless wherever it is installed.
    const isProgram = rule.origin === 'built-in' || isSurely(pattern, command);
    return fits && isProgram && !isWider ? hit : null;
  }
  if (fits) return { ...hit, loose: !isSurely(pattern, command) };
  const guessed = isGuessable(rule, pattern) && fitsUnknownSubcommand(pattern, args);
  return guessed ? { ...hit, direct: false, guessed } : null;
}

function goesBeyond(pattern: CommandPattern, { operands, options }: Arguments): boolean {
  return operands.length > pattern.operands.length || options.length > pattern.options.length;
}
