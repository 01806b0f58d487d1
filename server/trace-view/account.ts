// The one account of a call. The panel, the Activity view, the terminal and the exports all take a call's result, its
// look, its explanation and the counts from here, so that they cannot disagree.
import type { Decision } from '../protocol/decision';
import {
  type CallDetails,
  type Counts,
  type Outcome,
  type Result,
  RESULTS,
  type TracedAccess,
  type TracedCall,
} from '../protocol/trace';
import { count, oneLine } from '../support/text';

/** All that a call's result depends on. The index of a trace keeps these as bits. */
export interface Course {
  outcome: Outcome;
  isUnjudged: boolean;
  /** A command has an exit status only if it ran. */
  hasRun: boolean;
  hasBadStatus: boolean;
  hasRefusal: boolean;
  wasStopped: boolean;
  /** Its session ended while it had no outcome. */
  wasAbandoned: boolean;
  isUndone: boolean;
}

/** By the exit status that a shell gives a command which one of them ended. */
const STOPPING_SIGNALS = new Map([
  [129, 'SIGHUP'],
  [130, 'SIGINT'],
  [137, 'SIGKILL'],
  [143, 'SIGTERM'],
]);

export const isStoppingStatus = (status: number | null | undefined): boolean =>
  STOPPING_SIGNALS.has(status ?? 0);

/** Gives the first result that is true of the call, so that each call is counted exactly once. */
export function resultOf(course: Course): Result {
  const { outcome } = course;
  if (course.isUnjudged) return 'unjudged';
  if (course.isUndone) return 'undone';
  if (outcome === 'pending') return course.wasAbandoned ? 'stopped' : 'pending';
  if (course.wasStopped) return 'stopped';
  if (outcome === 'denied' && !course.hasRun) return 'denied';
  if (outcome === 'denied' || course.hasRefusal) return 'partly-denied';
  return course.hasBadStatus ? 'failed' : outcome;
}

interface Look {
  sign: string;
  /** The name of an icon of the editor. */
  icon: string;
  /** The id of a colour of the editor's theme. */
  colour: string;
  meaning: string;
}

/** A call that was sent back counts as denied, but its own row says what the person did. */
export type ShownResult = Result | 'sent-back';

export const shownResult = ({ result, sentBack }: Pick<TracedCall, 'result' | 'sentBack'>): ShownResult =>
  sentBack ? 'sent-back' : result;

export const LOOKS: Record<ShownResult, Look> = {
  executed: { sign: '✓', icon: 'check', colour: 'charts.green', meaning: 'Went ahead as asked' },
  modified: { sign: '✎', icon: 'edit', colour: 'charts.blue', meaning: 'Went ahead in a changed form' },
  failed: { sign: '!', icon: 'error', colour: 'charts.purple', meaning: 'Went ahead, and failed' },
  'partly-denied': {
    sign: '◐',
    icon: 'color-mode',
    colour: 'editorWarning.foreground',
    meaning: 'Went ahead, with something refused',
  },
  denied: { sign: '✕', icon: 'circle-slash', colour: 'errorForeground', meaning: 'Did not go ahead' },
  'sent-back': {
    sign: '↩',
    icon: 'reply',
    colour: 'charts.blue',
    meaning: 'Was sent back to the agent, and counts as denied',
  },
  stopped: { sign: '■', icon: 'debug-stop', colour: 'errorForeground', meaning: 'Was stopped part way' },
  undone: { sign: '↶', icon: 'discard', colour: 'descriptionForeground', meaning: 'Was taken back' },
  unjudged: {
    sign: '‖',
    icon: 'debug-pause',
    colour: 'editorWarning.foreground',
    meaning: 'Passed unjudged, during a pause',
  },
  pending: { sign: '…', icon: 'clock', colour: 'descriptionForeground', meaning: 'Has no result yet' },
};

export const resultWords = (result: ShownResult): string => result.replace('-', ' ');

export const isProblem = (result: Result): boolean =>
  ['failed', 'partly-denied', 'denied', 'stopped'].includes(result);

export function countResults(calls: Pick<TracedCall, 'result'>[]): Counts {
  const counts = Object.fromEntries([
    ['attempted', calls.length],
    ...RESULTS.map((one) => [one, 0]),
  ]) as Counts;
  for (const { result } of calls) counts[result]++;
  return counts;
}

/** Such as "2 denied", for each result that a person should know of at a glance. */
export const notableCounts = (counts: Counts): string[] =>
  RESULTS.filter((result) => counts[result] > 0 && (isProblem(result) || result === 'unjudged')).map(
    (result) => `${counts[result].toLocaleString('en')} ${resultWords(result)}`,
  );

/** Such changes land only with the draft's own review, which is a call of its own. */
export function wroteToDraft(call: Omit<TracedCall, 'explanation'>): boolean {
  const isWritten = ({ action, outcome }: Pick<TracedAccess, 'action' | 'outcome'>): boolean =>
    (action === 'write' || action === 'delete') && (outcome === 'executed' || outcome === 'modified');
  return call.draft !== undefined && [call, ...call.accesses].some(isWritten);
}

/** What a row says after a call's target, beside its result. */
export function remarksOn(call: Omit<TracedCall, 'explanation'>): string[] {
  const refused = refusedAccesses(call).length + call.withheld.length;
  return [
    ...(refused > 0 && call.result !== 'denied' ? [`${refused.toLocaleString('en')} refused`] : []),
    ...(call.status ? [`exit ${call.status}`] : []),
    ...(wroteToDraft(call) ? ['in a draft'] : []),
  ];
}

export const refusedAccesses = ({ accesses }: Pick<TracedCall, 'accesses'>): TracedAccess[] =>
  accesses.filter(({ outcome }) => outcome === 'denied');

/** Such as "POST https://example.com/a" or "write .env". */
export const describeAccess = (access: Pick<TracedAccess, 'action' | 'target' | 'connection'>): string =>
  `${access.connection?.method ?? access.action} ${access.target}`;

/** A decision with no rule and no source was made by Airlock itself, and not by a default of the policy. */
export function describeDecision({
  effect,
  rule,
  source,
}: Pick<Decision, 'effect' | 'rule' | 'source'>): string {
  return `${effect}, by ${rule === null ? (source === null ? 'Airlock' : 'default') : oneLine(rule)}`;
}

type Explained = Omit<CallDetails, 'explanation'>;

/** A reason that was written for the agent may end in an order, which is not for the person who reads this. */
const ORDER_TO_AGENT = / Stop, and (tell the user|wait for it)\.$/;
const INTRODUCTION_OF_COMMENTS = /^(Mend what these comments say|They left these comments).*:\n- /;

const asSentence = (text: string): string =>
  oneLine(text.split('\n')[0]?.replace(ORDER_TO_AGENT, '') ?? '', 500).replace(/\.?$/, '.');

function whyNotApproved({ answers }: Explained): string | undefined {
  const last = answers.findLast(({ answer }) => answer !== 'approved' && answer !== 'modified');
  if (!last) return undefined;
  const { answer, approver, reason, sentBack } = last;
  if (answer === 'expired') return 'Nobody answered in time';
  const what =
    answer === 'withdrawn'
      ? 'Its review was withdrawn'
      : `${approver ?? 'Airlock'} ${sentBack ? 'sent it back' : 'denied it'}`;
  // Comments follow a line that introduces them to the agent.
  const said = reason?.replace(INTRODUCTION_OF_COMMENTS, '');
  return said ? `${what}: ${said}` : what;
}

/** A call that the policy allowed can still be refused, and then only the agent's note says why. */
function whyDenied(call: Explained): string {
  if (call.effect === 'deny') return call.reason;
  return (
    whyNotApproved(call) ??
    call.note?.replace(/^Airlock denied this call: /, 'It was denied: ') ??
    call.reason
  );
}

function whatWasRefused(call: Explained): string[] {
  const accesses = refusedAccesses(call);
  const first = accesses.find(({ effect }) => effect === 'deny') ?? accesses[0];
  const amount = accesses.length + call.withheld.length;
  const others = amount > 1 ? ` and ${count(amount - 1, 'other')}` : '';
  if (!first) return call.withheld[0] ? [`Withheld: ${call.withheld[0]}${others}`] : [];
  const why = first.effect === 'deny' ? call.effect === 'deny' && call.reason : whyNotApproved(call);
  return [`Refused: ${oneLine(describeAccess(first))}${others}`, ...(why ? [why] : [])];
}

function sentencesOn(call: Explained): (string | undefined)[] {
  const ran = call.status === null ? undefined : `It ran, and exited with status ${call.status}`;
  const approver = call.answers.findLast(
    ({ answer }) => answer === 'approved' || answer === 'modified',
  )?.approver;
  switch (call.result) {
    case 'unjudged':
      return [call.reason];
    case 'undone':
      return ['Its changes were taken back'];
    case 'pending':
      return [call.action === 'run' ? 'It has not ended yet' : 'It has no result yet'];
    case 'denied':
      return [whyDenied(call)];
    case 'stopped': {
      if (call.outcome === 'pending') return ['Its session ended before it had a result'];
      const signal = STOPPING_SIGNALS.get(call.status ?? 0);
      const lost = call.outcome === 'denied' ? 'Its changes did not land' : undefined;
      return [
        `It was stopped part way${call.stopped ? '' : `, by ${signal}`}`,
        call.stopped ?? undefined,
        lost,
      ];
    }
    case 'partly-denied': {
      const refused = whatWasRefused(call);
      return [ran, ...(refused.length > 0 ? refused : [whyDenied(call)])];
    }
    case 'failed':
      return [
        call.status
          ? ran
          : (call.note?.replace(
              /^(the|this|a|an|its?) /,
              (word) => word.charAt(0).toUpperCase() + word.slice(1),
            ) ?? 'It went ahead, and failed'),
      ];
    case 'modified': {
      const editor = call.answers.findLast(({ answer }) => answer === 'modified')?.approver;
      return [
        ran,
        editor ? `${editor} changed it, and then approved it` : (call.note ?? LOOKS.modified.meaning),
      ];
    }
    case 'executed':
      return [ran, approver ? `${approver} approved it` : ran ? undefined : call.reason];
  }
}

/** Says in a few sentences what came of a call, and why. */
export const explainResult = (call: Explained): string =>
  [...sentencesOn(call), wroteToDraft(call) && 'Its changes went to a draft, and not to the workspace']
    .flatMap((text) => (text ? asSentence(text) : []))
    .join(' ');
