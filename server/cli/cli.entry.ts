import { Command, CommanderError } from 'commander';
import { describeError, errorCode } from '../support/errors';
import { addCheckCommand } from './policy/check';
import { addDaemonCommand } from './daemon';
import { addDoctorCommand } from './setup/doctor';
import { addGrantCommand } from './session/grant';
import { addInitCommands } from './setup/init';
import { addLspCommand } from './policy/lsp';
import { EXIT, say } from './output';
import { addPauseCommand } from './session/pause';
import { addPolicyCommand } from './policy/policy';
import { addQuickCommands } from './quick-commands';
import { addReviewCommand } from './review/review';
import { addSessionCommand } from './session/session';
import { addTraceCommand } from './trace/trace';
import { addRedoCommand, addUndoCommand } from './review/undo';
import { addVerifyCommand } from './verify';

const program = new Command('airlock')
  .description('One policy for what AI coding agents may read, write, run and reach.')
  .version(AIRLOCK_VERSION)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();

const groups = {
  'Setting up:': [addInitCommands, addDoctorCommand, addVerifyCommand],
  'Reviewing:': [addReviewCommand, addUndoCommand, addRedoCommand, addTraceCommand],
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
  airlock check write src/a.ts  see what the policy says, and why
  airlock review                answer what waits, if you do not use VS Code`,
);

process.stdout.on('error', (error) => {
  // A reader such as `head` may leave before the output ends.
  if (errorCode(error) === 'EPIPE') process.exit();
  say(`airlock: ${describeError(error)}`);
  process.exit(EXIT.usage);
});

program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) say(`airlock: ${describeError(error)}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.usage;
});
