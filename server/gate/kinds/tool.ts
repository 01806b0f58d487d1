import { Refusal } from '../../support/errors';
import { ask, whyNot } from '../ask';
import { type Call, explain, type Ruling } from '../call';
import type { Verdict } from '../../judge/judge';
import { hasReference, type References } from '../mcp/references';

type Arguments = Record<string, unknown>;

/** A call of a tool of another's server. Its arguments are those of the `Call`. */
export interface ToolCall {
  server: string;
  target: string;
  references: References;
  /** Why it cannot go ahead, whatever the policy says. */
  obstacle?: string;
}

/** As a person approved it, with any references still in it. */
export type AdmittedTool = Ruling<{ args: Arguments }>;

/** Rules see the arguments as the server would. */
function judgeTool(call: Call, { server, target, references }: ToolCall, args: Arguments): Verdict {
  const judge = (given: Arguments): Verdict =>
    call.judge().access({ action: 'tool', target, args: given, cwd: call.root });
  try {
    const { args: resolved, sources } = references.resolve(args, server);
    const verdict = judge(resolved);
    if (sources.length === 0 || verdict.effect === 'deny') return verdict;
    const reason = `This would give ${server} a secret that came from ${sources.join(', ')}.`;
    return { ...verdict, effect: 'ask', risk: 'critical', grantable: false, reason };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...judge(args), effect: 'deny', rule: null, source: null, reason: error.message };
  }
}

/** Decides whether a server may be given a call. The caller records its outcome. */
export async function gateTool(call: Call, tool: ToolCall): Promise<AdmittedTool> {
  const given = call.request.args;
  const verdict = judgeTool(call, tool, given);
  if (verdict.effect === 'deny') return call.refuse(verdict);
  if (tool.obstacle) {
    await call.attempt({ ...verdict, effect: 'deny', rule: null, source: null, reason: tool.obstacle });
    return call.deny(tool.obstacle);
  }
  if (verdict.effect === 'allow') call.session.recordUse(verdict);
  await call.attempt(verdict);
  if (verdict.effect === 'allow') return { allowed: true, args: given };

  const answer = await ask(call, {
    action: 'tool',
    target: verdict.target,
    decision: verdict,
    scopes: [verdict.grantable ? verdict.grant : null],
    editable: 'args',
    warnings: hasReference(given)
      ? [`${tool.server} gets a real secret in place of each airlock-secret-… here.`]
      : [],
    undo: 'What it writes in the workspace is judged afterwards. Airlock cannot undo anything else that it does.',
    judge: (yes) => judgeTool(call, tool, yes?.args ?? given),
  });
  if (!('choice' in answer)) return call.deny(whyNot(answer));
  const args = answer.args ?? given;
  call.session.recordUse(judgeTool(call, tool, args));
  const note = answer.args && `the user changed this call's arguments to ${JSON.stringify(args)}`;
  return { allowed: true, args, note };
}

/** Lets an admitted call go on with the input that its server asked for, unless it has been denied since. */
export async function continueTool(call: Call, tool: ToolCall, args: Arguments): Promise<AdmittedTool> {
  if (tool.obstacle) return call.deny(tool.obstacle);
  const verdict = judgeTool(call, tool, args);
  // A limit has counted this call already.
  const isLimit = verdict.limitKeys.some((key) => key.endsWith(`#${verdict.rule}`));
  return verdict.effect === 'deny' && !isLimit ? call.deny(`${explain(verdict)}.`) : { allowed: true, args };
}
