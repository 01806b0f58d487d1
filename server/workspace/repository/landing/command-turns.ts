// A staged command works on the repository as it was when the command began, so of two that commit at once only the
// first can land. Commands that look as if they will write git's files therefore start one after another. Safety
// does not depend on this: a command that is not recognised, or stops waiting, is checked like any other.

import { KeyedMutex } from '../../../support/keyed-mutex';

const WRITES_GIT =
  /\bgit\b[^;&|\n]*?\s(add|am|checkout|cherry-pick|commit|merge|mv|rebase|reset|restore|revert|rm|stash|switch)(?![\w.-])/;
/**
 * A command that takes longer is doing more than git or is waiting for a person, so the next one starts beside it.
 */
const LONGEST_TURN_MS = 5000;
const LONGEST_QUEUE_MS = 20_000;

function waitAtMost(milliseconds: number, awaited: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds);
    void awaited.then(() => resolve(clearTimeout(timer)));
  });
}

export class CommandTurns {
  private readonly turns = new KeyedMutex<string>();

  /** Waits for a command's turn in its workspace, and gives the function that ends it. */
  async take(workspace: string, command: string): Promise<() => void> {
    let end = (): void => {};
    if (!WRITES_GIT.test(command.slice(0, 8192))) return end;
    const ended = new Promise<void>((resolve) => (end = resolve));
    const begun = new Promise<void>((begin) => {
      void this.turns.runExclusive(workspace, () => {
        begin();
        return waitAtMost(LONGEST_TURN_MS, ended);
      });
    });
    await waitAtMost(LONGEST_QUEUE_MS, begun);
    return end;
  }
}
