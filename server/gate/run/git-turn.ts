import { Refusal } from '../../support/errors';
import { IndexesAtStart } from '../../workspace/repository/landing/indexes-at-start';
import type { AdmittedCommand } from '../kinds/command';

/** Runs a command when it is its turn to write git's files, with the indexes that it starts from. */
export async function inGitTurn<Result>(
  { call, text, verdict }: AdmittedCommand,
  run: (indexes?: IndexesAtStart) => Promise<Result>,
): Promise<Result> {
  // A command that is not staged uses the real files, and git's own locks do the rest.
  if (call.level !== 'staged' || verdict.host) return run();
  const { history } = call.files;
  const endTurn = await history.git.turns.take(call.root, text);
  let indexes: IndexesAtStart | undefined;
  try {
    await history.waitForLandings(call.root);
    const { halt } = call;
    if (halt) throw new Refusal(halt);
    indexes = new IndexesAtStart(call.root, call.request.cwd);
    return await run(indexes);
  } finally {
    indexes?.close();
    endTurn();
  }
}
