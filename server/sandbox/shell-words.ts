// The words with which a shell runs a command's text, and then notes in a file which folder it ended in.
import type { Shell } from '../protocol/run';
import { pathInBash, powerShellQuote, shellQuote } from '../support/text';
import { bashWords } from './long-text';

/** PowerShell would write in colour and in the console's code page, and agents read plain UTF-8. */
const PLAIN_OUTPUT =
  'try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new(); ' +
  "if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' } } catch {}; ";
/** These statements must come first in a script. */
const MUST_BE_FIRST = /^\s*(using\s|param\s*\()/i;

function powerShellWords(text: string, folderFile: string | undefined): string[] {
  const file = folderFile && powerShellQuote(folderFile);
  const script = [
    (MUST_BE_FIRST.test(text) ? '' : PLAIN_OUTPUT) + text,
    // The empty line ends a last line that asks to be continued.
    '',
    // By itself, PowerShell ends with status 1 whatever status its last program gave.
    '$airlockStatus = if ($?) { 0 } elseif ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }',
    ...(file ? [`try { [IO.File]::WriteAllText(${file}, $PWD.ProviderPath) } catch {}`] : []),
    // A plain `exit` would drop a table that is still being laid out.
    'try { $Host.SetShouldExit($airlockStatus) } catch { exit $airlockStatus }',
  ];
  return ['pwsh', '-NoProfile', '-NonInteractive', '-Command', script.join('\n')];
}

const DECODE_AND_RUN = [
  'printf -v airlock_text %s "${@# }"',
  'set --',
  `printf -v airlock_text %b "\${airlock_text//[%]/'\\x'}"`,
  'eval "$airlock_text"',
].join('; ');

/**
 * Git Bash splits its command line by rules of its own, which halve backslashes, expand wildcards and cut long words
 * short. So the script travels in pieces, with an escape for each character that could be misread. The space before
 * each piece has Node put it in quotes.
 */
function gitBashWords(script: string): string[] {
  const escape = (one: string): string => `%${one.charCodeAt(0).toString(16).padStart(2, '0')}`;
  const pieces = script.replace(/[\\"%\r\n]/g, escape).match(/[^]{1,1000}/gu) ?? [];
  return ['bash', '-c', DECODE_AND_RUN, 'bash', ...pieces.map((piece) => ` ${piece}`)];
}

export function shellWords(shell: Shell, text: string, folderFile?: string): string[] {
  if (shell === 'powershell') return powerShellWords(text, folderFile);
  // With -W, Git Bash names a folder as Windows does.
  const pwd = process.platform === 'win32' ? 'pwd -W' : 'pwd -P';
  const noteFolder = `trap ${shellQuote(`${pwd} >${pathInBash(folderFile ?? '/dev/null')}`)} EXIT`;
  return process.platform === 'win32' ? gitBashWords(`${noteFolder}; ${text}`) : bashWords(text, noteFolder);
}
