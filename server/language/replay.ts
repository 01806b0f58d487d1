import { setImmediate } from 'node:timers/promises';
import type { Verdict } from '../judge/judge';
import { BUILT_IN_PREFIX } from '../policy/built-in';
import { isFileAction, STRICTNESS } from '../protocol/decision';
import type { Policy } from '../policy/policy';
import { HALT_RULE, SCOPE_RULE } from '../protocol/scope';
import { getOrCreate } from '../policy/matching/wildcard';
import type { Flip } from '../protocol/language';
import type { Candidate } from './candidate';
import { decisionOf, type PastAccess } from './history';
import { judgeFor } from './policy-tests';

/** How many accesses are judged before other work gets its turn. */
const BATCH = 200;

export type Verdicts = Map<PastAccess, Verdict>;

/**
 * Judges past accesses again. Each session's labels and own files are rebuilt on the way.
 * An access whose target was redacted gets no verdict. It stops early once `isWanted` turns false.
 */
export async function rejudge(
  place: Pick<Candidate, 'workspace' | 'surroundings'>,
  policy: Policy,
  accesses: PastAccess[],
  isWanted = (): boolean => true,
): Promise<Verdicts> {
  const judge = judgeFor(place, policy);
  judge({}).prefetch([
    ...new Set(accesses.filter(({ action }) => isFileAction(action)).map(({ target }) => target)),
  ]);
  const sessions = new Map<string, { labels: Set<string>; created: Set<string> }>();
  const hasArgumentRules = policy.allRules.some(({ args }) => args);
  const known = new Map<string, Verdict>();
  const verdicts: Verdicts = new Map();

  for (const [index, access] of accesses.entries()) {
    if (index % BATCH === BATCH - 1) await setImmediate();
    if (!isWanted()) break;
    const { action, target, call, connection } = access;
    if (action !== 'run' && target.includes('[redacted]')) continue;
    // A saved listing has no arguments, which the rule may have asked for.
    if (action === 'tool' && !call.args && hasArgumentRules) continue;
    const session = getOrCreate(sessions, call.session, () => ({
      labels: new Set<string>(),
      created: new Set<string>(),
    }));
    const { agent, user, level, args } = call;
    const facts = { agent, user, level, task: call.task ?? undefined, labels: [...session.labels] };
    const request = {
      action,
      target,
      cwd: '.',
      shell: call.shell,
      args,
      method: connection?.method ?? undefined,
      address: connection?.address ?? undefined,
    };
    const isOwn = session.created.has(target);
    // Conditions look at the time of day only, to the minute.
    const verdict = getOrCreate(known, JSON.stringify([facts, request, isOwn, call.time.slice(0, 16)]), () =>
      judge({ ...facts, time: new Date(call.time), owns: () => isOwn }).access(request),
    );
    verdicts.set(access, verdict);
    if (verdict.effect === 'deny' || access.outcome === 'denied') continue;
    for (const label of verdict.labels) session.labels.add(label);
    if (access.kind === 'create') session.created.add(target);
  }
  return verdicts;
}

/** Returns whether the policy makes the difference, and not something that a replay cannot see. */
function isFlip(access: PastAccess, now: Verdict, policy: Policy): boolean {
  const { effect, rule, source, call } = access;
  if (effect === now.effect || call.policy === policy.hash) return false;
  if (access.isUpperBound && STRICTNESS[now.effect] < STRICTNESS[effect]) return false;
  // These depend on a file's content or on the session, and no policy changes them.
  if (rule === `${BUILT_IN_PREFIX}temporary-folder` || rule === SCOPE_RULE || rule === HALT_RULE)
    return false;
  if (effect === 'allow' && now.rule?.startsWith(BUILT_IN_PREFIX)) return false;
  const wasGranted = effect === 'allow' && rule !== null && source === null;
  const wasPastLimit = effect === 'deny' && rule === now.rule && now.limitKeys.length > 0;
  return !(wasGranted && now.grantable) && !wasPastLimit;
}

export function flipsIn(verdicts: Verdicts, policy: Policy): Map<PastAccess, Flip> {
  const flips = new Map<PastAccess, Flip>();
  for (const [access, verdict] of verdicts) {
    const { effect, rule, source } = verdict;
    if (isFlip(access, verdict, policy))
      flips.set(access, { ...decisionOf(access), now: { effect, rule, source } });
  }
  return flips;
}
