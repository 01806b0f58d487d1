import { levelFault } from '../../sandbox/level';
import { withAgentRules } from '../../judge/agent-rules';
import { ask, whyNot } from '../ask';
import { type Call, type Denied, explain, traced } from '../call';
import type { CommandVerdict } from '../../judge/judge';

/** A command that may run. */
export interface AdmittedCommand {
  allowed: true;
  call: Call;
  text: string;
  verdict: CommandVerdict;
  /** Set where a person changed the command. */
  note?: string;
}

/** The limits that each admitted command counts against. It is judged again as it starts, and is not past them. */
const counted = new WeakMap<Call, string[]>();

function admit(call: Call, verdict: CommandVerdict): void {
  call.session.recordUse(verdict);
  counted.set(call, verdict.limitKeys);
}

export function judgeCommand(call: Call, text: string): CommandVerdict {
  const { cwd, agentRules = [] } = call.request;
  const verdict = withAgentRules(call.judge([], counted.get(call)).command(text, cwd), agentRules);
  // In the sandbox it would fail for want of what the rule gives, so nobody is asked to approve that.
  return verdict.advice && verdict.effect !== 'deny'
    ? { ...verdict, effect: 'deny', reason: verdict.advice }
    : verdict;
}

function warningsFor(call: Call, { host, reveal }: CommandVerdict): string[] {
  return [
    host && 'This command runs unconfined: outside the sandbox, with your files, credentials and network.',
    !host && call.level === 'checked' && 'This machine has no sandbox, so this command runs unconfined.',
    host && call.request.cwd !== call.root && `It runs in ${call.request.cwd}.`,
    reveal.length > 0 && 'This command is given files that are otherwise hidden from agents.',
  ].filter((warning) => warning !== false);
}

/** Decides whether a command may start. What it writes is judged afterwards. */
export async function gateCommand(call: Call, text: string): Promise<AdmittedCommand | Denied> {
  let verdict = judgeCommand(call, text);
  const asking = verdict.parts.filter(({ effect }) => effect === 'ask');
  if (verdict.advice && verdict.reason === verdict.advice) {
    await call.attempt({ ...verdict, action: 'run', target: text });
    return call.deny(verdict.advice);
  }
  const whole = { ...verdict, action: 'run', target: text } as const;
  if (verdict.effect === 'deny') {
    const accesses = verdict.parts
      .filter(({ effect }) => effect === 'deny')
      .map((part) => traced(part, 'denied'));
    return call.refuse(whole, { type: 'accesses', call: call.id, accesses });
  }
  const fault = verdict.host ? null : levelFault(call.services.folders.state, call.level);
  if (fault) {
    await call.attempt({ ...whole, effect: 'deny', rule: null, source: null, reason: fault });
    return call.deny(fault);
  }
  if (verdict.effect === 'allow') {
    admit(call, verdict);
    await call.attempt(whole);
    return { allowed: true, call, text, verdict };
  }

  await call.attempt(whole);
  const shown = verdict;
  const answer = await ask(call, {
    action: 'run',
    target: text,
    decision: verdict,
    scopes: asking.map(({ grantable, grant }) => (grantable ? grant : null)),
    editable: 'command',
    warnings: warningsFor(call, verdict),
    undo: 'What it writes in the workspace is judged afterwards, and can be undone. Nothing else that it does can.',
    judge(yes) {
      const now = judgeCommand(call, yes?.command ?? text);
      const reason = 'it would now run outside the sandbox, which this review did not say';
      return now.host && !shown.host ? { ...now, effect: 'deny', reason } : now;
    },
  });
  if (!('choice' in answer)) return call.deny(whyNot(answer));

  const approved = answer.command ?? text;
  verdict = judgeCommand(call, approved);
  if (verdict.effect === 'deny') return call.deny(`${explain(verdict)}.`);
  admit(call, verdict);
  const note =
    approved === text ? undefined : `the user changed your command, and this ran instead: ${approved}`;
  return { allowed: true, call, text: approved, verdict, note };
}
