// An edit by an agent's file tool, whose result is worked out beforehand. Where any of its files is denied, all are.
// Where any asks, all are reviewed together. `edit-writing.ts` decides who then writes it.
import type { Verdict } from '../../judge/judge';
import { strictest } from '../../policy/decide';
import { Proposal } from '../../review/proposal';
import { Refusal } from '../../support/errors';
import type { ChangeSet } from '../../workspace/files/change-set';
import { admit } from '../admit';
import { grantScopesOf, headingOf, type Question } from '../ask';
import type { Call } from '../call';
import { describeBusyFiles, findBusyFiles } from '../changes/busy-files';
import { UNSAVED } from '../changes/change-access';
import { nameList, tracedChange, tracedDiffs } from '../changes/change-report';
import { shelve } from '../changes/shelved';
import { roleOf, withoutAsking } from '../drafts/roles';
import { atLeastAsk, Judging } from '../judging';
import { type Kind, Obstacle } from '../kind';
import type { Ruling } from '../ruling';
import {
  changeOf,
  changesOf,
  contentOf,
  type Edit,
  type ExaminedEdit,
  findFiles,
  judgeFile,
} from './edit-files';
import {
  type EditCase,
  type EditPermit,
  type JudgedEdit,
  unlessWorkspaceIsGone,
  verdictOn,
  writeAllowed,
  writeApproved,
} from './edit-writing';
import { examineGitEdit } from './git-edits';

export type EditRuling<Arguments> = Ruling<EditPermit<Arguments>>;

/** Why a person must see even an edit that the policy allows. */
function reasonToAsk<Arguments>(
  judging: Judging,
  { edit, files, busy }: ExaminedEdit<Arguments>,
): string | undefined {
  // An open review checks for unsaved and busy files by itself, at the moment of its approval.
  if (judging.inReview) return edit.askBecause;
  if (files.some(({ path, isDrafted }) => !isDrafted && judging.call.files.isUnsaved(path))) return UNSAVED;
  return edit.askBecause ?? [...busy.values()][0];
}

function judgeEdit<Arguments>(judging: Judging, input: ExaminedEdit<Arguments>): JudgedEdit {
  const { files, git, chosen, proposed } = input;
  const changes = new Map((chosen ?? proposed ?? []).map((change) => [change.path, change]));
  const byPath = new Map<string, Verdict>();
  const roles: JudgedEdit['roles'] = new Map();
  for (const file of files) {
    const change = changes.get(file.path);
    const byPolicy = git.judge(judgeFile(judging, file, change));
    const verdict = file.isDrafted ? withoutAsking(byPolicy) : byPolicy;
    if (file.isDrafted) roles.set(file.path, roleOf(judging.call, judging.judge, file.path, byPolicy));
    // A file that the person left out counts against no limit.
    byPath.set(file.path, chosen && !change ? verdict : judging.tally(verdict));
  }
  const written = chosen?.flatMap(({ path }) => byPath.get(path) ?? []) ?? [];
  const verdict = strictest(written.length > 0 ? written : [...byPath.values()]);
  const reason = reasonToAsk(judging, input);
  return { verdict: reason ? atLeastAsk(verdict, reason) : verdict, byPath, roles };
}

function questionOf<Arguments>({ input, judged: { verdict, byPath } }: EditCase<Arguments>): Question {
  return {
    action: verdict.action,
    target: verdict.target,
    decision: verdict,
    scopes: verdict.grantable ? grantScopesOf([...byPath.values()]) : [null],
    warnings: [...input.git.warnings, ...describeBusyFiles(input.busy)],
    undo: `Undo puts ${input.files.length > 1 ? 'these files back as they were' : 'the file back as it was'}.`,
  };
}

async function shelveChanges<Arguments>(current: EditCase<Arguments>, changes: ChangeSet): Promise<void> {
  if (changes.length === 0) return;
  const heading = await headingOf(current.call, questionOf(current));
  await shelve(current.call, heading, changes, { whole: false, stale: [] });
}

/** It is a function only because each agent's tool has its own type of arguments. */
function editKind<Arguments>(): Kind<ExaminedEdit<Arguments>, EditPermit<Arguments>, JudgedEdit> {
  return {
    judge: judgeEdit,

    async events({ call, input, judged }) {
      if (judged.verdict.effect === 'deny') return [];
      const accesses = changesOf(input).map((change) =>
        tracedChange(change, verdictOn(judged, change), 'pending'),
      );
      const diffs = await tracedDiffs(call.root, input.proposed ?? [], []);
      return [{ type: 'accesses', call: call.id, accesses, diffs }];
    },

    show(current) {
      const { root } = current.call;
      const { proposed, edit } = current.input;
      const gone = unlessWorkspaceIsGone(root);
      if (gone) return gone;
      const fixed = new Set(current.judged.roles.keys());
      if (proposed) return { ...questionOf(current), proposal: new Proposal(root, proposed, { fixed }) };
      return new Obstacle(`this edit needs a review, but its exact result cannot be known. ${edit.advice}`);
    },

    amend: ({ input }, { choice }) => ({ ...input, chosen: choice.changes }),

    async permit(current, approval) {
      if (!approval) return writeAllowed(current);
      const permit = await writeApproved(current, approval.choice);
      await shelveChanges(current, approval.choice.skipped);
      return permit;
    },

    async declined(current) {
      await shelveChanges(current, current.input.proposed ?? []);
      return describeBusyFiles(current.input.busy);
    },
  };
}

export async function admitProposedEdit<Arguments>(
  call: Call,
  edit: Edit<Arguments>,
): Promise<EditRuling<Arguments>> {
  const files = findFiles(call, edit.files);
  if (!Array.isArray(files)) return call.refuse(files);
  let afters: (Buffer | null)[] | null;
  try {
    const missing = files.find(({ target, before }) => target.action === 'delete' && !before);
    if (missing) throw new Refusal(`there is no such file as ${nameList(call.root, [missing.path])}`);
    afters = edit.propose(files.map(({ before }) => contentOf(before)));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // The edit does not fit its files, so there is nothing to admit. The trace still shows that it was tried.
    const reason = `Nothing was changed: ${error.message}`;
    const judging = new Judging(call);
    await call.attempt(
      strictest(files.map((file) => judgeFile(judging, file))),
      call.outcome('failed', reason),
    );
    return { allowed: false, reason, news: call.news };
  }
  const proposed = afters && files.map((file, index) => changeOf(file, afters[index] ?? null));
  const replaced = files.flatMap(({ path, before, isDrafted }) =>
    isDrafted ? [] : { path, before, after: null },
  );
  const git = await examineGitEdit(call, files, proposed);
  const busy = await findBusyFiles(call.root, replaced);
  return admit(call, editKind<Arguments>(), { edit, files, proposed, git, busy });
}

/** Admits an edit that Airlock itself writes. */
export function admitOwnEdit(
  call: Call,
  edit: Pick<Edit<never>, 'files' | 'propose' | 'askBecause'>,
): Promise<Ruling> {
  return admitProposedEdit(call, {
    ...edit,
    exactArguments: () => null,
    needsExactArguments: true,
    advice: '',
  });
}
