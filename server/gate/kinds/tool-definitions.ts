// New or changed definitions of a wrapped server's tools. A model reads a definition as instructions, so a person
// always sees it first. No rule or grant can answer for them.
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import { Proposal } from '../../review/proposal';
import type { ChangeSet } from '../../workspace/files/change-set';
import { tracedDiffs } from '../changes/change-report';
import type { Kind } from '../kind';

interface ChangedDefinitions {
  /** The tools' names. */
  target: string;
  /** These stand for no files. They give the definitions a diff wherever reviews are shown. */
  changes: ChangeSet;
  accept(): void;
}

const REASON = 'These tools are new or have changed. Agents read a definition as instructions.';

export const toolDefinitionsKind: Kind<ChangedDefinitions, object> = {
  judge: (_judging, { target }) => ({
    verdict: { ...plainVerdict('tool', target, decisionWithoutRule('ask', REASON)), risk: 'critical' },
  }),

  events: async ({ call, input }) => [
    { type: 'accesses', call: call.id, accesses: [], diffs: await tracedDiffs(call.root, input.changes, []) },
  ],

  show: ({ call, input: { target, changes }, judged }) => ({
    action: 'tool',
    target,
    decision: judged.verdict,
    scopes: [null],
    proposal: new Proposal(call.root, changes, { whole: true, landed: true }),
    undo: 'Approve lets agents see these definitions. It writes no file, and allows no call.',
  }),

  amend: ({ input }) => input,

  permit({ input }) {
    input.accept();
    return {};
  },
};
