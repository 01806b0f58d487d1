// The one path through the gate. Every kind of call takes these steps, and their order is what Airlock guarantees:
//
// 1. Judge. If the call is allowed, count it at once, with no await between, so that no limit is overrun.
// 2. Record, before anything is done. If a person changed the call's permissions meanwhile, judge it again.
// 3. If it asks, open a review. An approval is judged as the person amended it, recorded, judged again, and counted.
// 4. Permit it. A call that does not go ahead after all has its count taken back.
import type { Decision } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import type { Approved } from '../review/subject';
import { Refusal } from '../support/errors';
import { requireWorkspace } from '../workspace/paths/moved-workspace';
import { approvalEvent, ask, lunchSwitchFor, type Question, type Reviewed, whyDeclined } from './ask';
import type { Call } from './call';
import { Judging, type JudgingOptions } from './judging';
import { type ApprovedKind, type Case, type Judged, type Kind, Obstacle } from './kind';
import { type Denied, explain, NO_OTHER_ROUTE, type Ruling } from './ruling';

/** Takes a call through the gate. */
export function admit<Input, Permit extends object, Judgement extends Judged>(
  call: Call,
  kind: Kind<Input, Permit, Judgement>,
  input: Input,
): Promise<Ruling<Permit>> {
  return new Admission(call, kind).decide(input);
}

/**
 * Takes through the gate what a person approved while no agent waited for it. Such a call starts at step 3.
 * A denial is thrown as a `Refusal`, which leaves the review open, since it holds the only copy of the work.
 */
export async function admitApproved<Input, Permit extends object, Judgement extends Judged>(
  call: Call,
  kind: ApprovedKind<Input, Permit, Judgement>,
  input: Input,
  approval: Approved,
): Promise<Permit> {
  const steps = new Steps(call, kind);
  const approved = await steps.recordApproval(input, approval, { Failure: Refusal });
  const permit = await steps.permitApproved(approved, approval);
  if (permit instanceof Obstacle) throw new Refusal(permit.why);
  return permit;
}

type ErrorClass = new (message: string) => Error;

/** A case, with what its session must count if it goes ahead. */
type Tallied<Input, Judgement extends Judged> = Case<Input, Judgement> & Pick<Judging, 'uses'>;

/** The steps that an allowed call and an approved one share. */
class Steps<Input, Permit extends object, Judgement extends Judged> {
  constructor(
    protected readonly call: Call,
    private readonly rules: ApprovedKind<Input, Permit, Judgement>,
  ) {}

  protected judge(input: Input, options?: JudgingOptions): Tallied<Input, Judgement> {
    const judging = new Judging(this.call, options);
    const judged = this.rules.judge(judging, input);
    return { call: this.call, input, judged, uses: judging.uses };
  }

  /** Counts the call before its first await, and takes the count back unless `goAhead` gives a permit. */
  protected async counting(
    { uses }: Tallied<Input, Judgement>,
    goAhead: () => Promise<Permit | Obstacle>,
  ): Promise<Permit | Obstacle> {
    const takeBack = this.call.session.recordUse(uses);
    try {
      const permit = await goAhead();
      if (permit instanceof Obstacle) takeBack();
      return permit;
    } catch (error) {
      takeBack();
      throw error;
    }
  }

  /** Judges what a person approved, records the approval, and judges again. It throws if the policy denies it. */
  async recordApproval(
    input: Input,
    approval: Approved,
    { lunch, Failure = Error }: { lunch?: Grant; Failure?: ErrorClass },
  ): Promise<Tallied<Input, Judgement>> {
    const { call } = this;
    requireWorkspace(call.root);
    const stamp = call.permissionsStamp;
    let approved = this.judge(input, { inReview: true });
    // A person can correct their own edit, so only that leaves the review open.
    const isEdited = approval.command !== undefined || approval.args !== undefined;
    throwIfDenied(approved.judged.verdict, isEdited ? Refusal : Failure);
    const neededLunch = approved.judged.verdict.effect === 'ask' ? lunch : undefined;
    await call.record(await approvalEvent(call, approval, neededLunch));

    // Recording took a moment, in which the session may have been frozen, or another call may have used up a limit.
    if (call.permissionsStamp !== stamp || approved.uses.limitKeys.length > 0)
      approved = this.judge(input, { inReview: true });
    throwIfDenied(approved.judged.verdict, Failure);
    requireWorkspace(call.root);
    return approved;
  }

  permitApproved(approved: Tallied<Input, Judgement>, approval: Approved): Promise<Permit | Obstacle> {
    return this.counting(approved, async () => this.rules.permit(approved, approval));
  }
}

class Admission<Input, Permit extends object, Judgement extends Judged> extends Steps<
  Input,
  Permit,
  Judgement
> {
  constructor(
    call: Call,
    private readonly kind: Kind<Input, Permit, Judgement>,
  ) {
    super(call, kind);
  }

  async decide(input: Input): Promise<Ruling<Permit>> {
    const first = this.judge(input);
    const { verdict, denial } = first.judged;
    if (verdict.effect === 'allow')
      return this.rule(first, await this.counting(first, () => this.recordAndPermit(first)));
    await this.record(first);
    if (verdict.effect === 'deny')
      return this.deny(first, denial ?? `${explain(verdict)}. ${NO_OTHER_ROUTE}`);
    const question = this.kind.show(first);
    return question instanceof Obstacle ? this.rule(first, question) : this.review(first, question);
  }

  private async record(current: Case<Input, Judgement>): Promise<void> {
    const events = (await this.kind.events?.(current)) ?? [];
    if (!this.kind.isPartOfCall) await this.call.attempt(current.judged.verdict, ...events);
    else if (events.length > 0) await this.call.record(...events);
  }

  private async recordAndPermit(allowed: Tallied<Input, Judgement>): Promise<Permit | Obstacle> {
    const { call, kind } = this;
    // With nothing to record there is no wait, in which anything could change.
    if (kind.isPartOfCall && !kind.events) return kind.permit(allowed);
    const stamp = call.permissionsStamp;
    await this.record(allowed);
    if (call.permissionsStamp === stamp) return kind.permit(allowed);
    const again = this.judge(allowed.input, { counted: allowed.uses.limitKeys });
    const { verdict, denial } = again.judged;
    if (verdict.effect === 'allow') return kind.permit(again);
    return new Obstacle(denial ?? `it is no longer allowed: ${explain(verdict)}.`);
  }

  private async review(shown: Case<Input, Judgement>, question: Question): Promise<Ruling<Permit>> {
    const { call, kind } = this;
    let permit: Permit | Obstacle | undefined;
    const reviewed: Reviewed = {
      judge: () => this.judgeWaiting(shown.input, question),
      carryOut: async (approval) => {
        const lunch = lunchSwitchFor(call, question);
        const approved = await this.recordApproval(kind.amend(shown, approval), approval, { lunch });
        if (!kind.shareReview) permit = await this.permitApproved(approved, approval);
      },
    };
    const open = (asker: Call): ReturnType<typeof ask> => ask(asker, question, reviewed);
    const answer = await (kind.shareReview ? kind.shareReview(shown, open) : open(call));
    if (!('choice' in answer)) {
      const why = [whyDeclined(answer), ...((await kind.declined?.(shown)) ?? [])].join(' ');
      return { ...(await this.deny(shown, why)), byPerson: answer.byPerson };
    }
    // A shared review permits nothing by itself.
    return permit ? this.rule(shown, permit) : this.decide(kind.amend(shown, answer));
  }

  /** What the policy says now of a call whose review waits. A new grant or policy can answer for the person. */
  private judgeWaiting(input: Input, question: Question): Decision {
    const { verdict } = this.judge(input, { inReview: true }).judged;
    const lunch = verdict.effect === 'ask' && lunchSwitchFor(this.call, question);
    // The lunch switch acts as a grant only here. Anywhere else it would also open files to reading.
    return lunch ? this.judge(input, { inReview: true, grants: [lunch] }).judged.verdict : verdict;
  }

  private async rule(current: Case<Input, Judgement>, permit: Permit | Obstacle): Promise<Ruling<Permit>> {
    if (permit instanceof Obstacle) return this.deny(current, permit.why);
    return { ...permit, allowed: true, news: this.call.news };
  }

  private async deny({ judged }: Case<Input, Judgement>, why: string): Promise<Denied> {
    const { call, kind } = this;
    if (!kind.isPartOfCall) return call.deny(why);
    return { allowed: false, reason: why, verdict: judged.verdict, news: call.news };
  }
}

function throwIfDenied(verdict: Decision, Failure: ErrorClass): void {
  if (verdict.effect === 'deny') throw new Failure(`the policy denies this: ${explain(verdict)}`);
}
