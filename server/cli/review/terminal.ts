import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { DaemonClient } from '../../client/daemon-client';
import type { GrantScope } from '../../protocol/decision';
import { runFolder } from '../../protocol/endpoint';
import type { ParamsOf } from '../../protocol/messages';
import type { Review } from '../../protocol/reviews';
import { describeError, Refusal } from '../../support/errors';
import { findFolders } from '../../support/folders';
import { oneLine, shellQuote } from '../../support/text';
import { parseDuration } from '../options';
import { say } from '../output';
import { askLine, InputEnded } from '../prompt';
import { describeFile, describeRemembered, showReview } from './view';

type Changes = Omit<ParamsOf<'review/approve'>, 'id' | 'revision'>;

function editText(name: string, text: string): Buffer {
  // In Airlock's own folder, where no agent can change it while the person types.
  const folder = mkdtempSync(join(runFolder(findFolders().state), 'edit-'));
  const path = join(folder, basename(name));
  try {
    writeFileSync(path, text);
    const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
    const { status } = spawnSync(`${editor} ${shellQuote(path)}`, { shell: true, stdio: 'inherit' });
    if (status !== 0) throw new Refusal(`${editor} failed, so nothing was approved`);
    return readFileSync(path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function modify(client: DaemonClient, review: Review, signal: AbortSignal): Promise<Changes> {
  if (review.editable === 'command')
    return { command: editText('command.sh', `${review.target}\n`).toString().trimEnd() };
  if (review.editable === 'args') {
    const text = editText('arguments.json', `${JSON.stringify(review.args, null, 2)}\n`).toString();
    return { args: JSON.parse(text) as Record<string, unknown> };
  }
  const changes = { replace: [] as NonNullable<Changes['replace']>, skip: [] as string[] };
  for (const file of review.files) {
    const { path } = file;
    let choice = review.files.length === 1 ? 'e' : '';
    while (!['k', 'e', 's'].includes(choice))
      choice = await askLine(`${describeFile(file)}: [k]eep, [e]dit or [s]kip? `, signal);
    if (choice === 's') changes.skip.push(path);
    if (choice !== 'e') continue;
    const { before, after } = await client.request('review/file', { id: review.id, path });
    const text = (after ?? before)?.text;
    if (typeof text !== 'string')
      throw new Refusal(`${path} is too large or not text; use \`airlock review approve --replace\``);
    changes.replace.push({ path, content: { base64: editText(path, text).toString('base64') } });
  }
  return changes;
}

async function editScopes(scopes: GrantScope[], signal: AbortSignal): Promise<GrantScope[]> {
  const edited: GrantScope[] = [];
  for (const { action, pattern } of scopes) {
    const typed = await askLine(`Pattern for ${action} (Enter keeps ${oneLine(pattern)}): `, signal);
    edited.push({ action, pattern: typed || pattern });
  }
  return edited;
}

/** Asks once. Enter alone answers nothing, so that a stray key cannot. */
async function askAbout(
  client: DaemonClient,
  review: Review,
  signal: AbortSignal,
  remember = review.remember,
): Promise<void> {
  const { id, revision, files } = review;
  const canModify = review.editable !== null || (files.length > 0 && !review.whole);
  const canRemember = remember.length > 0;
  if (canRemember) say(`\n"session", "while" and "always" also allow: ${describeRemembered(remember)}`);
  const choices = [
    '[a]pprove',
    canRemember && '[s]ession, [w]hile, always, [p]attern',
    canModify && '[m]odify',
    '[d]eny',
  ].filter(Boolean);
  const choice = (await askLine(`${choices.join(', ')}? `, signal)).toLowerCase();
  const chose = (word: string): boolean => choice === word || choice === word[0];

  let changes: Changes;
  if (chose('deny')) {
    await client.request('review/deny', {
      id,
      reason: await askLine('Reason for the agent (optional): ', signal),
    });
    return say('Denied.');
  } else if (chose('approve')) changes = {};
  else if (chose('session') && canRemember) changes = { remember };
  else if (chose('while') && canRemember)
    changes = { remember, lasts: parseDuration(await askLine('For how long, such as 15m? ', signal)) };
  else if (choice === 'always' && canRemember) changes = { remember, lasts: 'always' };
  else if (chose('pattern') && canRemember)
    return askAbout(client, review, signal, await editScopes(remember, signal));
  else if (chose('modify') && canModify) changes = await modify(client, review, signal);
  else return;
  const result = await client.request('review/approve', { id, revision, ...changes });
  say(result.state === 'shown-again' ? `Not approved: ${result.why}.` : 'Approved.');
}

/** Shows each waiting review in turn until the person leaves; with `only`, just that one. */
export async function reviewInTerminal(client: DaemonClient, only: string | undefined): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Refusal('`airlock review` needs a terminal; scripts use `review list`, `approve` and `deny`');
  const isWanted = (review: Review): boolean => (only ? review.id === only : !review.kept);
  let current: Review | undefined;
  let outdated = new AbortController();
  const isCurrent = (review: Review): boolean =>
    review.id === current?.id && review.revision === current.revision;
  client.on('review/changed', ({ reviews }) => {
    if (current ? !reviews.some(isCurrent) : reviews.some(isWanted)) outdated.abort();
  });
  void client.closed.then(() => outdated.abort());
  await client.request('client/attach', { folders: [], reviewer: true, everywhere: true });

  for (;;) {
    outdated = new AbortController();
    const { signal } = outdated;
    const next = (await client.request('review/list', { kept: true })).find(isWanted);
    // The list may be older than the news that has just come.
    if (signal.aborted) continue;
    const isNew = !next || !isCurrent(next);
    current = next;
    if (!next && only) return;
    try {
      if (!next) {
        // Reading meanwhile swallows what is typed ahead, which would otherwise answer a review unseen.
        await askLine('Waiting for reviews. Ctrl+C leaves. ', signal);
        continue;
      }
      if (isNew) await showReview(client, next);
      await askAbout(client, next, signal);
    } catch (error) {
      if (error instanceof InputEnded && !signal.aborted) return;
      if (!signal.aborted) say(describeError(error));
    }
  }
}
