import * as z from 'zod';
import { ACTIONS } from '../protocol/decision';
import type { LanguageRequests, RuleEdit } from '../protocol/language';
import { SHELLS } from '../protocol/run';
import { Refusal } from '../support/errors';
import { applyEdits, editBetween, type Edits, fitTo, ruleEdits } from './editing/edits';
import { examine } from './findings';
import { decisionOf } from './history';
import type { Insights } from './insights';
import { editFor } from './new-rules/make-rule';
import type { OpenPolicies, OpenPolicyFile } from './open-policies';
import { publicResult } from './policy-tests';
import { describeSuggestion } from './new-rules/suggest';

const MOST_LISTED = 500;

const text = z.string();
const inFile = z.object({ uri: z.string() });
const newRule = inFile.extend({ effect: z.enum(['allow', 'ask', 'deny']), action: z.enum(ACTIONS) });
const ruleRequest = z.union([
  newRule.extend({
    target: z.string(),
    ...z
      .object({ method: text, address: text, agent: text, user: text, task: text, time: z.iso.datetime() })
      .partial().shape,
    shell: z.enum(SHELLS).optional(),
    args: z.record(z.string(), z.unknown()).optional(),
    rule: text.nullish(),
  }),
  newRule.extend({ pattern: z.string() }),
]);

type Handlers = {
  [Method in keyof LanguageRequests]: (
    params: unknown,
  ) => Promise<LanguageRequests[Method]['result']> | LanguageRequests[Method]['result'];
};

const latest = <Decision extends { time: string }>(decisions: Decision[]): Decision[] =>
  decisions.sort((a, b) => b.time.localeCompare(a.time)).slice(0, MOST_LISTED);

/** Returns the requests that Airlock adds to the protocol. */
export function ownRequests(policies: OpenPolicies, insights: Insights): Handlers {
  const pageOf = (params: unknown): OpenPolicyFile => policies.freshPage(inFile.parse(params).uri);

  function validPage(params: unknown): OpenPolicyFile {
    const page = pageOf(params);
    if (!page.candidate.isValid) throw new Refusal("fix the policy's errors first");
    return page;
  }

  function editOf(uri: string, edits: Edits, reasons: string[]): RuleEdit {
    const before = policies.textOf(uri);
    return { uri, edits: fitTo(before, edits), before, after: applyEdits(before, edits), reasons };
  }

  return {
    async 'airlock/tests'(params) {
      const { uri, candidate, yaml } = pageOf(params);
      const { tests } = await examine(candidate);
      return (
        tests && fitTo(policies.textOf(uri), tests.filter(({ file }) => file === yaml.file).map(publicResult))
      );
    },
    'airlock/decisions'(params) {
      const page = pageOf(params);
      const { rule } = inFile.extend({ rule: z.string() }).parse(params);
      return {
        folder: page.candidate.workspace.root,
        decisions: latest(insights.decisions(page, rule).map(decisionOf)),
      };
    },
    async 'airlock/flips'(params) {
      const { candidate } = validPage(params);
      return { folder: candidate.workspace.root, decisions: latest(await insights.flips(candidate)) };
    },
    'airlock/trustPreview': (params) =>
      insights.trustPreview(z.object({ folder: z.string() }).parse(params).folder),
    async 'airlock/suggest'(params) {
      const page = validPage(params);
      const rules = await insights.suggestions(page.candidate);
      if (pageOf(params).yaml !== page.yaml) throw new Refusal('the policy has just changed; try again');
      if (rules.length === 0) return null;
      return editOf(
        page.uri,
        ruleEdits(page.candidate, page.yaml.file, rules),
        rules.map(describeSuggestion),
      );
    },
    'airlock/makeRule'(params) {
      const page = validPage(params);
      const { effect, uri: _, ...subject } = ruleRequest.parse(params);
      if (page.yaml.file !== page.candidate.entry)
        throw new Refusal("a rule is made in a layer's first file");
      const made = editFor(page.candidate, effect, subject);
      return editOf(page.uri, editBetween(page.yaml.text, made.text), made.reasons);
    },
  };
}
