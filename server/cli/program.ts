import { Command, CommanderError } from 'commander';
import { describeError } from '../support/errors';
import { addDaemonCommand } from './daemon';
import { addDraftCommand } from './draft/draft';
import { addStartCommand } from './draft/start';
import { EXIT, say } from './output';
import { addCheckCommand } from './policy/check';
import { addLspCommand } from './policy/lsp';
import { addPolicyCommand } from './policy/policy';
import { addQuickCommands } from './quick-commands';
import { addReviewCommand } from './review/review';
import { addRewindCommand } from './review/rewind';
import { addRedoCommand, addUndoCommand } from './review/undo';
import { addGrantCommand } from './session/grant';
import { addPauseCommand } from './session/pause';
import { addSessionCommand } from './session/session';
import { addDoctorCommand } from './setup/doctor';
import { addInitCommands } from './setup/init';
import { addTraceCommand } from './trace/trace';
import { addVerifyCommand } from './verify';

/** Every command, with its options and its help. */
export function createProgram(): Command {
  const program = new Command('airlock')
    .description('One policy for what AI coding agents may read, write, run and reach.')
    .version(AIRLOCK_VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();

  const groups = {
    'Setting up:': [addInitCommands, addDoctorCommand, addVerifyCommand],
    'Drafts:': [addStartCommand, addDraftCommand],
    'Reviewing:': [addReviewCommand, addUndoCommand, addRedoCommand, addRewindCommand, addTraceCommand],
    'Running things through the gate:': [addQuickCommands],
    'Policy, sessions and grants:': [
      addCheckCommand,
      addPolicyCommand,
      addSessionCommand,
      addGrantCommand,
      addPauseCommand,
    ],
    'Other:': [addLspCommand, addDaemonCommand],
  };
  for (const [heading, commands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  program.helpCommand(true).addHelpText(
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
    if (!(error instanceof CommanderError)) say(`airlock: ${describeError(error)}`);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.usage;
  }
}
