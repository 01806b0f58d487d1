// Decides whether a command may start. What it writes and where it connects are judged later, as kinds of their own.
import { withAgentRules } from '../../judge/agent-rules';
import type { CommandVerdict } from '../../judge/judge';
import { admit } from '../admit';
import { grantScopesOf } from '../ask';
import type { Call } from '../call';
import { deniedWithoutRule, Judging } from '../judging';
import type { Judged, Kind } from '../kind';
import { type Allowed, explain, type Ruling, tracedAccess } from '../ruling';

interface CommandInput {
  text: string;
  /** Set once a review has shown the command: whether that said that it runs outside the sandbox. */
  shownAsHost?: boolean;
}

interface JudgedCommand extends Judged {
  verdict: CommandVerdict;
}

interface CommandPermit {
  call: Call;
  text: string;
  verdict: CommandVerdict;
  /** Set where a person changed the command. */
  note?: string;
}

/** A command that may run. */
export type AdmittedCommand = Allowed<CommandPermit>;

function warningsFor(call: Call, { host, reveal }: CommandVerdict): string[] {
  return [
    host && 'This command runs unconfined: outside the sandbox, with your files, credentials and network.',
    !host && call.level === 'checked' && 'This machine has no sandbox, so this command runs unconfined.',
    host && call.request.cwd !== call.root && `It runs in ${call.request.cwd}.`,
    reveal.length > 0 && 'This command is given files that are otherwise hidden from agents.',
  ].filter((warning) => warning !== false);
}

/** A command whose only question is about a push starts unasked, since the push is reviewed when git sends it. */
function withPushesAskedLater(call: Call, verdict: CommandVerdict): CommandVerdict {
  const asking = verdict.parts.filter(({ effect }) => effect === 'ask');
  const waits = asking.length > 0 && asking.every((part) => part.asksAtPush) && !call.request.asksBeforePush;
  const reason = 'Its push is reviewed when git sends it.';
  return verdict.effect === 'ask' && waits ? { ...verdict, effect: 'allow', reason } : verdict;
}

function judgeCommand(judging: Judging, { text, shownAsHost }: CommandInput): JudgedCommand {
  const { call } = judging;
  const { cwd, agentRules = [] } = call.request;
  const whole = judging.judge.command(text, cwd);
  const strictestPart = withAgentRules(
    withPushesAskedLater(call, { ...whole, ...whole.atStart }),
    agentRules,
  );
  const verdict: CommandVerdict = judging.tally({ ...strictestPart, action: 'run', target: text });
  const { advice, host } = verdict;
  if (verdict.effect === 'deny' && verdict.reason !== advice) return { verdict };
  // In the sandbox it would fail for want of what its rule gives, so nobody is asked to approve that.
  if (advice) return { verdict: { ...verdict, effect: 'deny', reason: advice }, denial: advice };
  // Looking at the machine's level is too slow to do at each later step.
  const fault = host || !judging.isFirst ? null : call.whyCommandsCannotRun();
  if (fault) return { verdict: deniedWithoutRule(verdict, fault), denial: fault };
  const reason = 'it would now run outside the sandbox, which this review did not say';
  return { verdict: host && shownAsHost === false ? { ...verdict, effect: 'deny', reason } : verdict };
}

const commandKind: Kind<CommandInput, CommandPermit, JudgedCommand> = {
  judge: judgeCommand,

  events({ call, judged: { verdict, denial } }) {
    if (verdict.effect !== 'deny' || denial) return [];
    const denied = verdict.parts.filter(({ effect }) => effect === 'deny');
    return [
      { type: 'accesses', call: call.id, accesses: denied.map((part) => tracedAccess(part, 'denied')) },
    ];
  },

  show: ({ call, input, judged: { verdict } }) => ({
    action: 'run',
    target: input.text,
    decision: verdict,
    scopes: grantScopesOf(verdict.parts),
    editable: 'command',
    warnings: warningsFor(call, verdict),
    undo: 'What it writes in the workspace is judged afterwards, and can be undone. Nothing else that it does can.',
  }),

  amend: ({ input, judged }, { command = input.text }) => ({
    text: command,
    shownAsHost: judged.verdict.host,
  }),

  permit({ call, input: { text }, judged: { verdict } }, approval) {
    const isChanged = approval?.command !== undefined;
    const note = isChanged ? `the user changed your command, and this ran instead: ${text}` : undefined;
    return { call: call.knowing({ newWorktrees: verdict.newWorktrees }), text, verdict, note };
  },
};

export function admitCommand(call: Call, text: string): Promise<Ruling<CommandPermit>> {
  return admit(call, commandKind, { text });
}

function askingParts({ parts }: CommandVerdict): string[] {
  return parts.filter(({ effect }) => effect === 'ask').map(({ action, target }) => `${action} ${target}`);
}

/**
 * An hour may pass between admitting a command and starting it, in which a session can be frozen, a grant revoked
 * or the policy changed. Says why the command may no longer start, or gives null where it may.
 */
export function whyNoLongerAdmitted({ call, text, verdict }: AdmittedCommand): string | null {
  const { verdict: now, denial } = judgeCommand(new Judging(call, { counted: verdict.limitKeys }), { text });
  if (now.effect === 'deny') return denial ?? `${explain(now)}.`;
  // An approval covers what was asked then, and nothing that a grant allowed without asking.
  const approved = new Set(askingParts(verdict));
  const isCovered =
    now.effect === 'allow' ||
    (verdict.effect === 'ask' && askingParts(now).every((one) => approved.has(one)));
  const getsTheSame = now.host === verdict.host && verdict.reveal.every((path) => now.reveal.includes(path));
  return isCovered && getsTheSame && !call.session.ended.aborted
    ? null
    : 'its policy, a grant or its session changed. Send it again.';
}
