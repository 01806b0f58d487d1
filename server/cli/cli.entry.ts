import { describeError, errorCode } from '../support/errors';
import { EXIT, say } from './output';
import { runCommandLine } from './program';
import { makeRenamesPatient } from '../support/patient-renames';

process.stdout.on('error', (error) => {
  // A reader such as `head` may leave before the output ends.
  if (errorCode(error) === 'EPIPE') process.exit();
  say(`airlock: ${describeError(error)}`);
  process.exit(EXIT.usage);
});

makeRenamesPatient();
void runCommandLine(process.argv.slice(2));
