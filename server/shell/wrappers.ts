// Finds the command inside a wrapper, which is a program such as `env`, `timeout` or `sh -c` that runs its arguments.
// A wrapper needs no rule of its own, but only while all of its options are known to be harmless.
import { settingIn } from './alterations';
import { type Option, readOptions } from './arguments';
import type { Setting } from './bash';
import { programName, type Word } from './command';
import { isListed } from './tools';
import { windowsShellScript } from './cmdlets';

/** A program that runs the command in its arguments. */
interface Wrapper {
  /** Its options without a value. With one that is not listed here or in `valued`, it needs a rule. */
  flags?: string;
  valued?: string;
  /** Options with a value that make it do something itself. */
  active?: string;
  /** How many operands come before the command. */
  operands?: number;
  /** This is set where it always needs a rule of its own. */
  judged?: boolean;
}

export interface Unwrapped {
  /** Commands that it runs. */
  commands: Word[][];
  /** Bash text that it runs. */
  script?: Word;
  /** Text that it has PowerShell or cmd run. */
  windowsScript?: Word;
  settings: Setting[];
  /** The folder that they run in. */
  folder?: Word;
  needsNoRule: boolean;
  /** Whether they run in the shell itself, so that a `cd` among them lasts. */
  sameShell: boolean;
}

const SUDO: Wrapper = {
  valued:
    '-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --role --type --close-from --chdir ' +
    '--chroot --command-timeout --other-user',
  judged: true,
};
const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    env: {
      flags: '-i -0 -v --ignore-environment',
      valued: '-u --unset -C --chdir',
      active: '-S --split-string',
    },
    timeout: {
      flags: '-v --verbose --foreground --preserve-status',
      valued: '-s -k --signal --kill-after',
      operands: 1,
    },
    nice: { flags: '-0 -1 -2 -3 -4 -5 -6 -7 -8 -9', valued: '-n --adjustment' },
    nohup: {},
    time: { flags: '-p -v --verbose', valued: '-f --format', active: '-o --output' },
    command: { flags: '-p -v -V' },
    builtin: {},
    exec: { flags: '-c -l', active: '-a' },
    xargs: {
      flags: '-0 -r -t -x -i --null --no-run-if-empty --verbose --replace',
      valued: '-I -n -P -L -s -d -E --max-args --max-procs --max-chars --delimiter',
      active: '-a --arg-file --process-slot-var',
    },
    sudo: SUDO,
    doas: SUDO,
    setsid: { judged: true },
    stdbuf: { valued: '-i -o -e --input --output --error', judged: true },
    ionice: { valued: '-c -n --class --classdata', judged: true },
    busybox: { judged: true },
  }),
);

const UNKNOWN_ARGUMENTS: Word = { text: '…', known: false };

/** What a command runs in its turn, or null where it is no wrapper. */
export function unwrap([program, ...args]: Word[]): Unwrapped | null {
  if (!program) return null;
  // The program's name identifies a wrapper even where its folder is unknown, as in `$tools/env`.
  const name = programName(program.text);
  const found = unwrapProgram(name, args);
  // A file of that name in the workspace could be anything.
  const isBare = program.known && program.text === name;
  const isTheRealOne = isBare || (program.known && /^(\/usr)?\/bin\/[^/]+$/.test(program.text));
  return (
    found && {
      commands: [],
      settings: [],
      ...found,
      sameShell: !!found.sameShell && isBare,
      needsNoRule: !!found.needsNoRule && isTheRealOne,
    }
  );
}

function unwrapProgram(name: string, args: Word[]): Partial<Unwrapped> | null {
  if (name === 'eval' || name === 'trap') {
    const words = args[0]?.text === '--' ? args.slice(1) : args;
    if (name === 'eval') return { script: joined(words), needsNoRule: true, sameShell: true };
    return words.length > 1 && !words[0]?.text.startsWith('-') ? { script: words[0] } : null;
  }
  if (name === 'watch') return { script: joined(leadingOptions(args, '-n --interval').rest) };
  if (name === 'find') return { commands: findCommands(args) };
  if (isListed('sh bash dash zsh ksh', name)) return unwrapShell(name, args);
  const windowsScript = windowsShellScript(name, args);
  if (windowsScript) return { windowsScript };
  const wrapper = WRAPPERS.get(name);
  return wrapper ? unwrapCommand(name, wrapper, args) : null;
}

function joined(words: Word[]): Word {
  return { text: words.map(({ text }) => text).join(' '), known: words.every(({ known }) => known) };
}

/** These programs take the start of a long option for the whole. One that is ambiguous runs nothing. */
function spelledOut(word: Word, known: string): Word {
  const [start] = /^--[^=]+/.exec(word.text) ?? [];
  if (!start || isListed(known, start)) return word;
  const whole = known.split(' ').find((name) => name.startsWith(start)) ?? start;
  return { ...word, text: whole + word.text.slice(start.length) };
}

function leadingOptions(args: Word[], valued: string, flags = ''): { options: Option[]; rest: Word[] } {
  const options: Option[] = [];
  let at = 0;
  for (let word = args[at]; word && /^[-+]./s.test(word.text); word = args[at]) {
    at++;
    if (word.text === '--') break;
    options.push(...readOptions(spelledOut(word, `${valued} ${flags}`), valued, false, () => args[at++]));
  }
  return { options, rest: args.slice(at) };
}

/** Bash takes its long options with one dash too, and the value of `-o` from the next word even where letters follow. */
function usualSpelling(option: string): string {
  return option
    .replace(/^-(login|noprofile|norc|noediting|posix|verbose|restricted|debugger|rcfile|init-file)$/, '--$1')
    .replace(/^([-+]\w*?)([oO])(\w+)$/, '$1$3$2');
}

function unwrapShell(name: string, args: Word[]): Partial<Unwrapped> | null {
  const isBourne = isListed('sh bash dash', name);
  const words = isBourne ? args.map((word) => ({ ...word, text: usualSpelling(word.text) })) : args;
  const { options, rest } = leadingOptions(words, '-o -O --rcfile --init-file');
  // A lone `-` ends a shell's options, as `--` does.
  const script = rest[rest[0]?.text === '-' && rest.length > 1 ? 1 : 0];
  if (!script || !options.some((option) => option.name === '-c')) return null;
  const isPlain =
    args.slice(0, -rest.length).every(({ known }) => known) &&
    options.every((option) => isListed('-c -e -u -x -v -l -o --login --norc --noprofile', option.name));
  return { script, needsNoRule: isPlain && isBourne };
}

function unwrapCommand(name: string, wrapper: Wrapper, args: Word[]): Partial<Unwrapped> | null {
  const { flags = '', valued = '', active = '', operands = 0 } = wrapper;
  const { options, rest } = leadingOptions(args, `${valued} ${active}`, flags);
  const option = (names: string): Option | undefined => options.find((given) => isListed(names, given.name));
  if (name === 'command' && option('-v -V')) return { needsNoRule: true };

  let words = rest.slice(operands);
  let settings: Setting[] = [];
  if (name === 'env' || wrapper === SUDO) {
    const start = words.findIndex(({ text }) => text !== '-' && !/^[^=$`]+=/.test(text));
    settings = words.slice(0, start < 0 ? undefined : start).map(settingIn);
    words = words.slice(settings.length);
  }
  const split = name === 'env' && option('-S --split-string')?.value;
  if (split) return { script: joined([split, ...rest]) };
  if (words.length === 0) return name === 'exec' ? { needsNoRule: true } : null;

  // A word that splits before the command could hold the real command.
  const isPlain =
    args.slice(0, -words.length).every(({ known, whole }) => known || whole) &&
    options.every((given) => isListed(`${flags} ${valued}`, given.name));
  if (name === 'xargs') {
    const replace = option('-I -i --replace');
    words = replace ? withPlaceholder(words, replace.value?.text ?? '{}') : [...words, UNKNOWN_ARGUMENTS];
  }
  return {
    commands: [words],
    settings,
    folder: option(name === 'env' ? '-C --chdir' : '-D --chdir')?.value ?? undefined,
    needsNoRule: isPlain && !wrapper.judged,
    sameShell: name === 'command' || name === 'builtin',
  };
}

function withPlaceholder(words: Word[], placeholder: string): Word[] {
  return words.map((word) => (word.text.includes(placeholder) ? { text: word.text, known: false } : word));
}

function findCommands(args: Word[]): Word[][] {
  const commands: Word[][] = [];
  let open: Word[] | null = null;
  for (const word of args) {
    if (!open) {
      if (isListed('-exec -execdir -ok -okdir', word.text)) commands.push((open = []));
    } else if (word.text === ';' || (word.text === '+' && open.at(-1)?.text === '{}')) {
      open = null;
    } else {
      open.push(word);
    }
  }
  return commands.map((words) => withPlaceholder(words, '{}'));
}
