import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { styleText } from 'node:util';
import type { Command } from 'commander';
import { type Level, LEVELS } from '../protocol/decision';
import { findFolders } from '../support/folders';
import { visible } from '../support/text';
import { junit, table } from '../verify/report';
import { verify, type VerifyOptions } from '../verify/verify';
import { findWorkspace } from '../workspace/workspace';
import { choice, collect } from './options';
import { EXIT, printJson, say } from './output';
import { Refusal } from '../support/errors';

interface Options {
  require?: Level;
  junit?: string;
  agent: string;
  only?: string[];
  json?: boolean;
}

const CLEAR_LINE = '\r\u001b[K';

/** One line that is rewritten on a terminal; in a log, a line for each layer. */
function showProgress(): VerifyOptions['progress'] {
  let last: string | undefined;
  return ({ layer, title, done, total }) => {
    if (process.stderr.isTTY) process.stderr.write(`${CLEAR_LINE}${done + 1}/${total} ${layer}: ${title}`);
    else if (layer !== last) say(`Verifying: ${layer}`);
    last = layer;
  };
}

async function run(options: Options): Promise<void> {
  if (process.platform === 'win32')
    throw new Refusal(
      'Airlock has no sandbox on Windows, so there is none to verify. WSL 2 gives it one: keep the project there, with Airlock, bubblewrap and the agent',
    );
  const folders = findFolders();
  const workspace = findWorkspace(process.cwd(), folders.home);
  const report = await verify(workspace, folders, { ...options, progress: showProgress() });
  if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
  if (!report.ok) process.exitCode = EXIT.finding;

  const inColour = process.stdout.isTTY && process.stdout.hasColors();
  if (options.json) printJson(report);
  for (const { text, bad } of options.json ? [] : table(report))
    process.stdout.write(`${bad && inColour ? styleText('red', visible(text)) : visible(text)}\n`);
  if (options.junit === undefined) return;
  mkdirSync(dirname(options.junit), { recursive: true });
  writeFileSync(options.junit, junit(report));
}

export function addVerifyCommand(program: Command): void {
  program
    .command('verify')
    .summary('test that the sandbox and the policy hold on this machine')
    .description(
      'Test that the sandbox and the policy hold on this machine, in a throwaway copy with decoy files and loopback ' +
        'servers. Exits 1 where a probe fails or could not run.',
    )
    .addOption(choice('--require <level>', "the lowest level that passes; by default the policy's", LEVELS))
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('--agent <name>', 'the agent that rules see', 'terminal')
    .option('--only <names>', 'only these layers or probes, with commas between them', collect)
    .option('--json', 'print JSON')
    .action(run);
}
