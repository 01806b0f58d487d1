// What a person chose of a shelved change set. It is their own act, so it counts against none of the agent's limits.
import type { Verdict } from '../../judge/judge';
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { TracedAccess } from '../../protocol/trace';
import { mapWithYields } from '../../support/event-loop';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import type { Call } from '../call';
import { accessOf } from '../changes/change-access';
import { tracedChange, unlessUnrecorded } from '../changes/change-report';
import type { ApprovedKind } from '../kind';
import { isWithin } from '../../support/paths';

export interface ChosenChanges {
  changes: ChangeSet;
  /** Changes that were on disk and were put back may be the person's own, so no rule keeps them from being restored. */
  werePutBack: boolean;
  /** What an agent's process wrote in the home folder is for a person to decide on, so it needs no rule that opens it. */
  isFromHome: boolean;
  /** The first verdict that denies one of them, as of `permissionsStamp`. */
  denied: Verdict | undefined;
  permissionsStamp: Call['permissionsStamp'];
  accesses: TracedAccess[];
}

function isDenial({ root }: Call, isFromHome: boolean, { path }: Change, { effect, rule }: Verdict): boolean {
  return effect === 'deny' && !(isFromHome && rule === null && !isWithin(root, path));
}

/** Judges the changes ahead of `admit`, with pauses, since there may be a hundred thousand. */
export async function judgeChosenChanges(
  call: Call,
  changes: ChangeSet,
  { werePutBack, isFromHome }: Pick<ChosenChanges, 'werePutBack' | 'isFromHome'>,
): Promise<ChosenChanges> {
  const { permissionsStamp } = call;
  const judge = call.judge();
  judge.prefetch(changes.map(({ path }) => path));
  const judged = await mapWithYields(changes, (change) => ({
    change,
    verdict: judge.access(accessOf(change)),
  }));
  return {
    changes,
    werePutBack,
    isFromHome,
    denied: werePutBack
      ? undefined
      : judged.find(({ change, verdict }) => isDenial(call, isFromHome, change, verdict))?.verdict,
    permissionsStamp,
    accesses: judged.map(({ change, verdict }) => tracedChange(change, verdict, 'pending')),
  };
}

export const shelvedChangesKind: ApprovedKind<ChosenChanges, object> = {
  judge(judging, chosen) {
    const isCurrent = chosen.werePutBack || chosen.permissionsStamp === judging.call.permissionsStamp;
    const denied = isCurrent
      ? chosen.denied
      : chosen.changes
          .map((change) => ({ change, verdict: judging.judge.access(accessOf(change)) }))
          .find(({ change, verdict }) => isDenial(judging.call, chosen.isFromHome, change, verdict))?.verdict;
    return { verdict: denied ?? plainVerdict('write', judging.call.root, decisionWithoutRule('ask', '')) };
  },

  async permit({ call, input: { changes, accesses } }) {
    await call.record({ type: 'accesses', call: call.id, accesses });
    await call.services.history.land(changes, call.origin).catch(async (error: unknown) => {
      // If they stayed pending, the trace would give them the outcome of what the call did land.
      const failed = accesses.map((access) => ({ ...access, outcome: 'failed' as const }));
      await unlessUnrecorded(call, call.record({ type: 'accesses', call: call.id, accesses: failed }));
      throw error;
    });
    return {};
  },
};
