// Rules name programs such as `rm` and `curl`. So a well-known PowerShell command counts under its own name, under its
// full name, and as the program that does the same, whose operands also say which files it touches.
import { literal, programName, type Word } from './command';
import { isListed } from './tools';

/** What one PowerShell command amounts to. */
export interface Meaning {
  commands: Word[][];
  writes: Word[];
  /** PowerShell text that it runs. */
  script?: Word;
}

interface Cmdlet {
  name: string;
  aliases: string;
  /** The program that does the same. Without one, the cmdlet writes its first path. */
  program?: string;
}

const CMDLETS: Cmdlet[] = [
  { name: 'Get-Content', aliases: 'gc cat type', program: 'cat' },
  { name: 'Select-String', aliases: 'sls', program: 'grep' },
  { name: 'Remove-Item', aliases: 'ri rm del erase rd rmdir', program: 'rm' },
  { name: 'Copy-Item', aliases: 'cpi cp copy', program: 'cp' },
  { name: 'Move-Item', aliases: 'mi mv move', program: 'mv' },
  { name: 'Set-Location', aliases: 'sl cd chdir', program: 'cd' },
  { name: 'Push-Location', aliases: 'pushd', program: 'pushd' },
  { name: 'Pop-Location', aliases: 'popd', program: 'popd' },
  { name: 'Stop-Process', aliases: 'spps kill', program: 'kill' },
  { name: 'Invoke-WebRequest', aliases: 'iwr', program: 'curl' },
  { name: 'Invoke-RestMethod', aliases: 'irm', program: 'curl' },
  { name: 'Set-Content', aliases: '' },
  { name: 'Add-Content', aliases: 'ac' },
  { name: 'Clear-Content', aliases: 'clc' },
  { name: 'Out-File', aliases: '' },
  { name: 'New-Item', aliases: 'ni' },
];

/** The parameters that take no value. */
const SWITCHES =
  'recurse force raw wait append nonewline noclobber passthru confirm whatif verbose nonewwindow usebasicparsing ' +
  'simplematch casesensitive notmatch allmatches quiet list asbytestream';
/** The parameters whose values are operands, in the order in which they stand without their names. */
const OPERANDS = ['pattern', 'path literalpath filepath uri command', 'destination'];

/** Spells a path as the rest of the analysis expects it. */
export function asPath(word: Word): Word {
  const text = word.text.replaceAll('\\', '/').replace(/^\$(home|env:userprofile)(?=\/|$)/i, '~');
  const glob = /[*?]/.test(text);
  const isPlain = word.known || (text.startsWith('~') && !/[$…]/.test(text));
  return { text, known: isPlain && !glob, glob: isPlain && glob, whole: true, tilde: /^~(\/|$)/.test(text) };
}

/** PowerShell takes a parameter's name in any case, and any start of it. */
function readParameters(args: Word[]): { switches: string[]; operands: Word[] } {
  const switches: string[] = [];
  const [bare, ...named]: [Word[], ...Word[][]] = [[], ...OPERANDS.map(() => [])];
  const rest = args.values();
  for (const word of rest) {
    const [, given, joined] = /^[-\u2013-\u2015]([a-z]+)(?::(.*))?$/is.exec(word.text) ?? [];
    const fullName = (names: string): string | undefined =>
      names.split(' ').find((name) => name.startsWith(given?.toLowerCase() ?? ''));
    const operand = OPERANDS.findLastIndex(fullName);
    const isOperand = operand >= 0 && (given ?? '').length > 1;
    if (given === undefined) bare.push(word);
    // The words of that list follow as bare ones.
    else if (/^(args|argumentlist)$/i.test(given)) continue;
    else if (/^(rf|fr)$/i.test(given)) switches.push('recurse', 'force');
    else if (!isOperand && fullName(SWITCHES)) switches.push(fullName(SWITCHES) ?? '');
    else {
      const value = joined ? { ...word, text: joined } : rest.next().value;
      if (value) named[operand]?.push(value);
    }
  }
  const [patterns = [], paths = [], last = []] = named;
  return { switches, operands: [...patterns, ...paths, ...bare, ...last] };
}

export function meaningOf(words: Word[]): Meaning {
  const [first, ...args] = words;
  const name = programName(first?.text ?? '');
  const { switches, operands } = readParameters(args);
  if (isListed('invoke-expression iex', name)) return { commands: [words], writes: [], script: operands[0] };
  if (isListed('start-process saps start call', name)) {
    const [program, ...others] = operands;
    const split = others.flatMap((word) => word.text.split(/\s+/).map((text) => ({ ...word, text })));
    return { commands: program ? [words, [program, ...split]] : [words], writes: [] };
  }
  const cmdlet = CMDLETS.find(
    (one) => one.name.toLowerCase() === name || one.aliases.split(' ').includes(name),
  );
  if (!cmdlet || !name) return { commands: [words], writes: [] };

  const { program } = cmdlet;
  const paths = operands.map(asPath);
  const flags = (recurse: string, force: string): Word[] =>
    switches.flatMap((one) => (one === 'recurse' ? literal(recurse) : one === 'force' ? literal(force) : []));
  const commands = [[literal(cmdlet.name), ...flags('-Recurse', '-Force'), ...operands]];
  if (name !== program && name !== cmdlet.name.toLowerCase()) commands.push(words);
  // Which operand of `Select-String` is the pattern depends on what is named, so each may be a file.
  const pattern =
    program === 'grep' && args.some(({ text }) => /^-(path|literal)/i.test(text)) ? [literal('')] : [];
  if (program) commands.push([literal(program), ...flags('-r', '-f'), ...pattern, ...paths]);
  return { commands, writes: program ? [] : paths.slice(0, 1) };
}

/** Gives the text that `powershell`, `pwsh` or `cmd` is told to run. That of cmd has words much like PowerShell's. */
export function windowsShellScript(name: string, args: Word[]): Word | undefined {
  const from = (start: number): Word => ({
    text: args
      .slice(start)
      .map(({ text }) => text)
      .join(' '),
    known: args.slice(start).every(({ known }) => known),
  });
  const after = (option: RegExp): number => args.findIndex(({ text }) => option.test(text)) + 1;
  if (name === 'cmd') {
    // Git Bash takes `/c` for a path, so it is written `//c` there.
    const start = after(/^\/\/?[ck]$/i);
    return start > 0 ? { ...from(start), text: from(start).text.replaceAll('^', '') } : undefined;
  }
  if (!isListed('powershell pwsh', name)) return undefined;
  const encoded = after(/^[-/]-?(e|ec|en[a-z]*)$/i);
  const base64 = encoded > 0 ? args[encoded] : undefined;
  if (base64)
    return { ...base64, text: Buffer.from(base64.text, 'base64').toString('utf16le').replaceAll('\0', '') };
  // Windows PowerShell takes its first operand for a command too.
  const start = after(/^[-/]-?(c|com[a-z]*)$/i) || args.findIndex(({ text }) => !text.startsWith('-'));
  return start >= 0 ? from(start) : undefined;
}
