import { strictest } from '../policy/decide';
import type { Effect } from '../protocol/decision';
import { rankChanges } from '../review/grouping';
import type { CommandResult } from '../sandbox/sandbox';
import { isOnDisk } from '../workspace/apply-plan';
import type { ChangeSet } from '../workspace/change-set';
import type { Call } from './call';
import { accessOf, atLeastAsk, UNSAVED } from './change-access';
import type { Verdict } from './judge';

const RANK = { allow: 0, ask: 1, deny: 2 };
const IGNORE_FILE = /[\\/](\.gitignore|\.git[\\/]info[\\/]exclude)$/;
/** Tools put ignore files in their own folders. */
const TOOL_FOLDER = /[\\/](node_modules|\.?venv|\.\w+_cache)[\\/]/;

export interface Sorted extends Record<Effect, ChangeSet> {
  /** By path. A folder that only holds other changes has none. */
  verdicts: Map<string, Verdict>;
}

/** A checkpoint finds all that changed, and so also what other calls landed while the command ran. */
export function withoutOthers(call: Call, changes: ChangeSet, started: number): ChangeSet {
  const { landings } = call.services.history;
  const meanwhile = landings.of(call.root).filter(({ time }) => time >= started);
  const theirs = new Map(
    meanwhile.flatMap((one) => landings.allChanges(one)).map(({ path, after }) => [path, after]),
  );
  return changes.filter(({ path }) => {
    const entry = theirs.get(path);
    return entry === undefined || !isOnDisk(path, entry);
  });
}

/** Judges each of a command's changes, and groups them by what must become of them. */
export function sortChanges(
  call: Call,
  { changes, stale, landed }: Pick<CommandResult, 'changes' | 'stale' | 'landed'>,
): Sorted {
  const judge = call.judge();
  judge.prefetch(changes.map(({ path }) => path));
  // Git's answer is no longer that of before the call, so a command must gain nothing by it.
  const ignoresChanged =
    landed && changes.some(({ path }) => IGNORE_FILE.test(path) && !TOOL_FOLDER.test(path));
  const changedMeanwhile = new Set(stale);
  const verdicts = new Map<string, Verdict>();

  const ranks = rankChanges(changes, (change) => {
    let verdict = judge.access(accessOf(change));
    if (ignoresChanged) verdict = strictest([verdict, judge.access({ ...accessOf(change), ignored: false })]);
    if (verdict.effect === 'allow' && changedMeanwhile.has(change.path)) {
      verdict = {
        ...verdict,
        effect: 'deny',
        reason: 'it was changed by someone else while the command ran',
      };
    } else if (!landed && call.services.reviews.reviewers.isUnsaved(change.path)) {
      verdict = atLeastAsk(verdict, UNSAVED);
    }
    if (verdict.effect === 'allow') call.session.carryOut(verdict);
    verdicts.set(change.path, verdict);
    return RANK[verdict.effect];
  });
  const ranked = (effect: Effect): ChangeSet =>
    changes.filter((change) => ranks.get(change) === RANK[effect]);
  return { verdicts, allow: ranked('allow'), ask: ranked('ask'), deny: ranked('deny') };
}
