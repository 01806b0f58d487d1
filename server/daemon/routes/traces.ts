import { entryAt, labelsOf, overviewOf, rowAt } from '../../trace/panel/rows';
import { type WithSessionIndex, findDigest, findRows, findTouched } from '../../trace/panel/search';
import { copyOfPolicy, findRuleText } from '../../trace/policy-copies';
import type { Handlers, MethodsIn, RouteContext } from '../handlers';

export function traceRoutes(context: RouteContext): Handlers<MethodsIn<'trace'>> {
  const { traces } = context.gate.services;
  const rootOf = (folder: string): string => context.workspaceOf(folder).root;
  const indexOf = ({ folder, session }: { folder: string; session: string }): WithSessionIndex => {
    const root = rootOf(folder);
    return (use) => traces.read(root, session, use);
  };
  return {
    'trace/sessions': ({ folder, limit }) => traces.sessions(rootOf(folder), limit),
    'trace/calls': ({ folder, session, limit }) => traces.calls(rootOf(folder), session, limit),
    'trace/call': ({ folder, session, call }) => traces.call(rootOf(folder), session, call),
    'trace/alerts': (params) => indexOf(params)((index) => index.summary.alerts),
    'trace/overview': (params) => indexOf(params)((index) => overviewOf(index, params.period)),
    'trace/digest': (params) => findDigest(indexOf(params)),
    'trace/labels': (params) => indexOf(params)((index) => labelsOf(index, params.calls)),
    async 'trace/rule'({ folder, decided, ...rule }) {
      const workspace = context.workspaceOf(folder);
      const kept = decided && (await traces.keptPolicy(workspace.root, decided.session, decided.policy));
      if (kept) return findRuleText(kept, rule, true);
      const { hash, texts } = context.gate.services.policies.get(workspace).policy;
      const present = await copyOfPolicy(texts, traces.redactor(workspace.root));
      return findRuleText(present, rule, !decided || decided.policy === hash);
    },
    'trace/rows': (params) => indexOf(params)((index) => params.rows.map((row) => rowAt(index, row))),
    'trace/entry': (params) => indexOf(params)((index) => entryAt(index, params.row)),
    'trace/locate': (params) => indexOf(params)((index) => index.locate(params.call)),
    'trace/find': (params) => findRows(indexOf(params), params.filter),
    'trace/touched': (params) => findTouched(indexOf(params)),
  };
}
