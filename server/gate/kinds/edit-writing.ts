// Decides who writes an edit that may go ahead. The agent's own tool does, where arguments exist that make it write
// exactly the bytes that were judged. Otherwise Airlock writes them itself, and the tool must not run.
import { lstatSync } from 'node:fs';
import type { Role } from '../../drafts/bases';
import type { Verdict } from '../../judge/judge';
import type { Choice } from '../../review/proposal';
import { describeError, Refusal, unlessMissing } from '../../support/errors';
import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { readEntry, sameEntry } from '../../workspace/files/entries';
import { refuseIfInUse } from '../../workspace/in-use/in-use';
import { isWorkspaceGone, WorkspaceGone } from '../../workspace/paths/moved-workspace';
import { describeAlterations, nameList, tracedChange, unlessUnrecorded } from '../changes/change-report';
import { type Case, type Judged, Obstacle } from '../kind';
import { type ExpectedEdit, recordLanded, writeToDraft } from './confirm-edit';
import { changesOf, contentOf, type ExaminedEdit } from './edit-files';
import { isRealToAgent, mayLeadElsewhere } from './temp-paths';

export interface JudgedEdit extends Judged {
  /** The verdict on each file, by its canonical path. */
  byPath: Map<string, Verdict>;
  /** For each file that goes to a draft: what it is to that draft's review. */
  roles: Map<string, Role>;
}

export type EditCase<Arguments> = Case<ExaminedEdit<Arguments>, JudgedEdit>;

export type EditPermit<Arguments> =
  | { by: 'tool'; exactArguments: Arguments | null; note?: string; expected: ExpectedEdit }
  /** `written` names the files for the agent. */
  | { by: 'airlock'; written: string; note?: string };

export function verdictOn({ verdict, byPath }: JudgedEdit, { path }: Change): Verdict {
  return byPath.size === 1 ? verdict : (byPath.get(path) ?? verdict);
}

function namesOf(root: string, changes: ChangeSet): string {
  const paths = changes.map(({ path }) => path);
  return nameList(root, paths);
}

/** Whether the agent's tool might write another file than the one that was judged, or ignore git's locks. */
function isUnsafeForTool<Arguments>({ call, input: { files, git } }: EditCase<Arguments>): boolean {
  const real = files.filter(({ isDrafted }) => !isDrafted);
  if (call.session.confinedAgent && real.some(({ path }) => !isRealToAgent(call, path))) return true;
  return real.some(({ target, path }) => git.needsLocks || mayLeadElsewhere(call, target.path, path));
}

/** Writes the changes to the workspace, or to the draft where they belong there. */
async function write<Arguments>(
  { call, judged: { roles } }: EditCase<Arguments>,
  changes: ChangeSet,
): Promise<void> {
  const real = changes.filter(({ path }) => !roles.has(path));
  if (real.length > 0) await call.files.history.land(real, call.origin);
  await writeToDraft(call, changes, roles);
}

function exactArgumentsFor<Arguments>(current: EditCase<Arguments>, changes: ChangeSet): Arguments | null {
  if (isUnsafeForTool(current) || changes.some(({ before }) => before?.type === 'link')) return null;
  const { edit, files } = current.input;
  const byPath = new Map(files.map((file) => [file.path, file]));
  const sides = changes.map(({ path, before, after }) => ({
    path: byPath.get(path)?.target.path ?? path,
    before: contentOf(before),
    after: contentOf(after),
  }));
  const changedSinceRead = changes.some(
    ({ path, before }) => !sameEntry(before, byPath.get(path)?.before ?? null),
  );
  return edit.exactArguments(sides, changedSinceRead);
}

function expectEdit<Arguments>(
  { call, input, judged }: EditCase<Arguments>,
  changes: ChangeSet,
  isExact: boolean,
  note: string | undefined,
): ExpectedEdit {
  const files = changes.map((change) => ({
    change,
    verdict: verdictOn(judged, change),
    owned: !change.before || call.session.owns(change.path),
    owner: unlessMissing(() => lstatSync(change.path)),
    role: judged.roles.get(change.path),
  }));
  return {
    call,
    files,
    proposed: input.proposed,
    isExact,
    reviewed: input.chosen !== undefined,
    note,
  };
}

async function writtenByAirlock<Arguments>(
  current: EditCase<Arguments>,
  changes: ChangeSet,
  note?: string,
): Promise<EditPermit<Arguments>> {
  const { session, root } = current.call;
  session.own(changes.filter(({ before }) => !before).map(({ path }) => path));
  await unlessUnrecorded(current.call, recordLanded(expectEdit(current, changes, true, note)));
  return { by: 'airlock', written: namesOf(root, changes), note };
}

/** An agent's tool would make the missing folders again. */
export function unlessWorkspaceIsGone(root: string): Obstacle | undefined {
  return isWorkspaceGone(root) ? new Obstacle(`${new WorkspaceGone(root).message}.`) : undefined;
}

export async function writeAllowed<Arguments>(
  current: EditCase<Arguments>,
): Promise<EditPermit<Arguments> | Obstacle> {
  const { call, input } = current;
  const { edit, files, proposed } = input;
  const gone = unlessWorkspaceIsGone(call.root);
  if (gone) return gone;
  const changes = changesOf(input);
  try {
    call.session.draft?.files.requireRoomFor(changes);
  } catch (error) {
    return new Obstacle(`${describeError(error)}.`);
  }
  const mustBeExact = edit.needsExactArguments || isUnsafeForTool(current);
  if (!proposed && mustBeExact)
    return new Obstacle(`this edit's exact result cannot be known. ${edit.advice}`);
  // Recording took a moment. Arguments made from the older content would overwrite what was saved in that time.
  const isCurrent = files.every(({ path, before }) =>
    sameEntry(readEntry(call.files.view.locate(path)), before),
  );
  const exact = proposed && isCurrent ? exactArgumentsFor(current, proposed) : null;
  if (exact !== null || !mustBeExact)
    return {
      by: 'tool',
      exactArguments: exact,
      expected: expectEdit(current, changes, exact !== null, undefined),
    };
  if (!isCurrent) return new Obstacle('the file has just changed. Read it again.');
  try {
    await write(current, changes);
  } catch (error) {
    return new Obstacle(`nothing was written: ${describeError(error)}.`);
  }
  return writtenByAirlock(current, changes);
}

export async function writeApproved<Arguments>(
  current: EditCase<Arguments>,
  { changes, altered, skipped }: Choice,
): Promise<EditPermit<Arguments> | Obstacle> {
  const { call, judged } = current;
  const { root } = call;
  const effective = changes.filter(({ before, after }) => !sameEntry(before, after));
  await refuseIfInUse(root, effective);
  const moved = effective.find(
    ({ path, before }) => !sameEntry(readEntry(call.files.view.locate(path)), before),
  );
  if (moved) throw new Refusal(`${namesOf(root, [moved])} has just changed: look again`);
  if (changes.length === 0) return new Obstacle(`the user skipped ${namesOf(root, skipped)}.`);
  if (effective.length === 0 && altered.length > 0)
    return new Obstacle(`the user took all of your change out, so ${namesOf(root, changes)} stays as it is.`);

  const exact = effective.length > 0 ? exactArgumentsFor(current, effective) : null;
  if (exact === null && effective.length > 0) await write(current, effective);
  const notes = describeAlterations(root, altered);
  if (skipped.length > 0) {
    notes.push(`${namesOf(root, skipped)} did not land: the user left it out.`);
    const accesses = skipped.map((change) => tracedChange(change, verdictOn(judged, change), 'denied'));
    const recording = call.record({ type: 'accesses', call: call.id, accesses });
    await (exact === null ? unlessUnrecorded(call, recording) : recording);
  }
  const note = notes.length > 0 ? `Airlock: ${notes.join('\n')}` : undefined;
  if (exact === null) return writtenByAirlock(current, changes, note);
  return { by: 'tool', exactArguments: exact, note, expected: expectEdit(current, changes, true, note) };
}
