// A call of a tool of a wrapped MCP server. The relay sends it on, and records its outcome.
import type { Verdict } from '../../judge/judge';
import { isByLimitedRule } from '../../policy/verdict';
import { Refusal } from '../../support/errors';
import { admit } from '../admit';
import { grantScopesOf } from '../ask';
import type { Call } from '../call';
import { deniedWithoutRule, Judging } from '../judging';
import type { Kind } from '../kind';
import { hasReference, type References } from '../mcp/references';
import { explain, type Ruling } from '../ruling';

type Arguments = Record<string, unknown>;

export interface ToolCall {
  server: string;
  target: string;
  references: References;
  /** Why it cannot go ahead, whatever the policy says. */
  obstacle?: string;
}

type ToolInput = ToolCall & { args: Arguments };

/** `args` are as a person approved them, with any references to secrets still in them. */
export type AdmittedTool = Ruling<{ args: Arguments }>;

/** Rules see the arguments as the server would, with each secret in the place of its reference. */
function judgeTool({ judge, call }: Judging, { server, target, references, args }: ToolInput): Verdict {
  const judgeWith = (given: Arguments): Verdict =>
    judge.access({ action: 'tool', target, args: given, cwd: call.root });
  try {
    const { args: resolved, sources } = references.resolve(args, server);
    const verdict = judgeWith(resolved);
    if (sources.length === 0 || verdict.effect === 'deny') return verdict;
    const reason = `This would give ${server} a secret that came from ${sources.join(', ')}.`;
    return { ...verdict, effect: 'ask', risk: 'critical', grantable: false, reason };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return deniedWithoutRule(judgeWith(args), error.message);
  }
}

const toolKind: Kind<ToolInput, { args: Arguments; note?: string }> = {
  judge(judging, input) {
    const verdict = judging.tally(judgeTool(judging, input));
    const { obstacle } = input;
    if (!obstacle || verdict.effect === 'deny') return { verdict };
    return { verdict: deniedWithoutRule(verdict, obstacle), denial: obstacle };
  },

  show: ({ input: { server, args }, judged: { verdict } }) => ({
    action: 'tool',
    target: verdict.target,
    decision: verdict,
    scopes: grantScopesOf([verdict]),
    editable: 'args',
    warnings: hasReference(args)
      ? [`${server} gets a real secret in place of each airlock-secret-… here.`]
      : [],
    undo: 'What it writes in the workspace is judged afterwards. Airlock cannot undo anything else that it does.',
  }),

  amend: ({ input }, { args = input.args }) => ({ ...input, args }),

  permit: ({ input: { args } }, approval) => ({
    args,
    note: approval?.args && `the user changed this call's arguments to ${JSON.stringify(args)}`,
  }),
};

/** The tool's arguments are those of the `Call`. */
export function admitTool(call: Call, tool: ToolCall): Promise<AdmittedTool> {
  return admit(call, toolKind, { ...tool, args: call.request.args });
}

/** Lets an admitted call go on with the input that its server asked for, unless it has been denied since. */
export async function continueTool(call: Call, tool: ToolCall, args: Arguments): Promise<AdmittedTool> {
  if (tool.obstacle) return call.deny(tool.obstacle);
  const verdict = judgeTool(new Judging(call), { ...tool, args });
  if (verdict.effect === 'deny' && !isByLimitedRule(verdict)) return call.deny(`${explain(verdict)}.`);
  return { allowed: true, args, news: call.news };
}
