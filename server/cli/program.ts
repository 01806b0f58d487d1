import { Command, CommanderError } from 'commander';
import { describeError } from '../support/errors';
import { addCompletionCommands } from './completion/completion';
import { addDaemonCommand } from './daemon';
import { addDraftCommand } from './draft/draft';
import { addStartCommand } from './draft/start';
import { EXIT, pointToHelp, say } from './output';
import { addCheckCommand } from './policy/check';
import { addLspCommand } from './policy/lsp';
import { addPolicyCommand } from './policy/policy';
import { addHookCommand, addMcpCommand, addRunCommand } from './quick-commands';
import { addReviewCommand } from './review/review';
import { addRewindCommand } from './review/rewind';
import { addRedoCommand, addUndoCommand } from './review/undo';
import { addGrantCommand } from './session/grant';
import { addPauseCommand } from './session/pause';
import { addSessionCommand } from './session/session';
import { addDoctorCommand } from './setup/doctor';
import { addInitCommand, addUninstallCommand } from './setup/init';
import { addTraceCommand } from './trace/trace';
import { addTroubleshootCommand } from './troubleshoot';
import { addVerifyCommand } from './verify';

/** The first list of commands is easier to read with their names alone. A command's own list has arguments too. */
function subcommandTerm(command: Command): string {
  const words = command.parent?.parent ? command.usage().replace('[options]', '').trim() : '';
  return `${command.name()} ${words}`.trim();
}

/** Every command, with its options and its help. */
export function createProgram(): Command {
  const program = new Command('airlock')
    .description('One policy for what AI coding agents may read, write, run and reach.')
    .version(AIRLOCK_VERSION, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .configureHelp({ subcommandTerm })
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();

  const groups = {
    'Everyday:': [
      addInitCommand,
      addStartCommand,
      addReviewCommand,
      addUndoCommand,
      addTraceCommand,
      addDoctorCommand,
      addTroubleshootCommand,
    ],
    'Drafts and changes:': [addDraftCommand, addRewindCommand, addRedoCommand],
    'Policy and permissions:': [
      addCheckCommand,
      addPolicyCommand,
      addGrantCommand,
      addPauseCommand,
      addSessionCommand,
    ],
    'The sandbox:': [addRunCommand, addMcpCommand, addVerifyCommand],
    'Other:': [addCompletionCommands, addUninstallCommand, addDaemonCommand, addLspCommand, addHookCommand],
  };
  for (const [heading, commands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  program.helpCommand('help [command]', "show a command's help").addHelpText(
    'after',
    `
To begin, in a project's folder:
  airlock init                  write a policy, and connect your agents
  airlock start AGENT           let an agent work in a draft
  airlock review                answer what waits, if you do not use VS Code`,
  );
  return program;
}

/** Runs the command that `words` name, and leaves its status in `process.exitCode`. */
export async function runCommandLine(words: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(words, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) {
      say(`airlock: ${describeError(error)}`);
      pointToHelp(describeError(error));
    }
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.usage;
  }
}
