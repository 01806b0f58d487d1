import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { reachDaemon } from '../../client/start-daemon';
import {
  credentialPath,
  folderFilePath,
  ticketPipesFolder,
  ticketPipesInTmp,
} from '../../protocol/transport/endpoint';
import { pipePaths, type RunRequest } from '../../protocol/run';
import { describeError } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { fromAirlock } from '../../support/text';
import { EXIT, pointToHelp, say } from '../output';
import { askAboutCommand } from './from-shell';
import { type DaemonStreams, openPipes, relay } from './relay';
import { missingTerminal } from '../../sandbox/linux/fixes';
import { lacksTerminalProgram } from '../../sandbox/programs';

/** The wrapper of an agent's command reads from this descriptor which folder the command ended in. */
const FOLDER_DESCRIPTOR = 3;

const options = {
  session: { type: 'string' },
  agent: { type: 'string' },
  draft: { type: 'string' },
  strict: { type: 'boolean' },
  'trace-files': { type: 'boolean' },
  ticket: { type: 'string' },
  pipes: { type: 'string' },
  'folder-file': { type: 'boolean' },
  'from-shell': { type: 'string' },
} as const;

type Arguments = Pick<RunRequest, 'argv' | 'session' | 'agent' | 'draft' | 'ticket' | 'traceFiles'> & {
  strict?: boolean;
  pipes?: string;
  /** Set by a wrapper that cannot pass a descriptor: any in PowerShell, or on Windows. */
  folderFile?: boolean;
  fromShell?: string;
};

function readArguments(args: string[]): Arguments {
  try {
    // The command's own options start at its first word.
    const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
    const first = tokens.find(({ kind }) => kind !== 'option');
    const { values } = parseArgs({ args: args.slice(0, first?.index), options });
    const argv = first ? args.slice(first.index + Number(first.kind === 'option-terminator')) : [];
    if (argv.length === 0 && !values.ticket)
      throw new Error('name a command, as in `airlock run -- make test`');
    const { 'trace-files': traceFiles, 'from-shell': fromShell, 'folder-file': folderFile, ...rest } = values;
    return { ...rest, traceFiles, fromShell, folderFile, argv };
  } catch (error) {
    say(`airlock run: ${describeError(error)}`);
    process.exit(EXIT.usage);
  }
}

/** The daemon makes pipes for a ticket where the agent's own sandbox may forbid its socket. */
function pipesOfTicket(state: string, ticket: string | undefined): string | undefined {
  if (!ticket || process.platform === 'win32') return undefined;
  // Another user could have made one in /tmp.
  const isOwn = (path: string): boolean => existsSync(path) && lstatSync(path).uid === process.getuid?.();
  return [join(ticketPipesFolder(state), ticket), ticketPipesInTmp(ticket)].find((pipes) =>
    Object.values(pipePaths(pipes)).every(isOwn),
  );
}

/** Without a terminal of its own a command still runs, on pipes. */
function canHaveTerminal(): boolean {
  if (!lacksTerminalProgram()) return true;
  const { message, fix } = missingTerminal();
  say(fromAirlock(`${message} ${fix}`));
  return false;
}

async function run(): Promise<number> {
  const { strict, pipes, fromShell, folderFile, ...asked } = readArguments(process.argv.slice(3));
  const { state } = findFolders();
  if (fromShell !== undefined) {
    const answer = await askAboutCommand(state, fromShell, asked.argv.splice(0));
    if ('leave' in answer) {
      writeSync(FOLDER_DESCRIPTOR, answer.leave);
      return 0;
    }
    if (!('ticket' in answer)) {
      say(fromAirlock(answer.stop));
      return EXIT.refused;
    }
    asked.ticket = answer.ticket;
  }
  const { ELECTRON_RUN_AS_NODE, ...env } = process.env as Record<string, string>;
  const typed = asked.ticket === undefined;
  const onTerminal =
    (typed || pipes !== undefined) && process.stdin.isTTY && process.stdout.isTTY && canHaveTerminal();
  const offeredPipes = pipes ?? pipesOfTicket(state, asked.ticket);
  const streams: DaemonStreams =
    offeredPipes === undefined
      ? await reachDaemon(state).then((socket) => ({ from: socket, to: socket }))
      : openPipes(offeredPipes);
  const request: RunRequest = {
    ...asked,
    credential: typed ? readFileSync(credentialPath(state), 'utf8') : undefined,
    cwd: process.cwd(),
    env,
    umask: process.umask(),
    terminal: onTerminal ? { columns: process.stdout.columns, rows: process.stdout.rows } : null,
    attended: typed && process.stdin.isTTY && process.stderr.isTTY,
  };

  const result = await relay(streams, request);
  for (const note of result.notes) say(fromAirlock(note));
  // Only a person at a terminal is pointed to the manual: an agent may not run that command, and a script cannot.
  if (request.attended && (result.refused || result.failed)) pointToHelp(result.notes.join('\n'));
  if (asked.ticket !== undefined && pipes === undefined && result.cwd) {
    if (folderFile) {
      mkdirSync(ticketPipesFolder(state), { recursive: true, mode: 0o700 });
      writeFileSync(folderFilePath(state, asked.ticket), `${result.cwd}\n`);
    } else if (process.platform !== 'win32') writeSync(FOLDER_DESCRIPTOR, result.cwd);
  }
  if (result.failed) return EXIT.failed;
  return result.refused || (strict && result.hadRefusalOrFailedTeardown) ? EXIT.refused : result.status;
}

run().then(
  (status) => (process.exitCode = status),
  (error: unknown) => {
    say(`Airlock: ${describeError(error)}`);
    pointToHelp(describeError(error));
    process.exit(EXIT.failed);
  },
);
