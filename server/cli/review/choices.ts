// The choices at a review's prompt, in one table: which are offered, and what each does.
import type { DaemonClient } from '../../client/daemon-client';
import type { GrantScope } from '../../protocol/decision';
import { folderScopes } from '../../protocol/words/review-display';
import type { ProgressStep } from '../../protocol/review-progress';
import type { Review, ReviewFile } from '../../protocol/reviews';
import { count, oneLine } from '../../support/text';
import { parseDuration } from '../options';
import { say } from '../output';
import { askLine } from '../prompt';
import { askAboutHunks, askForComment, chooseFile, skipOrInclude } from './file-steps';
import { type Amendments, modify } from './modify';
import { page } from './pager';
import { describeRemembered, renderDiff, renderFileList } from './view';
import { showingProgress } from '../showing-progress';

/** A review that is on screen. Its `progress` is the one that the person has seen. */
export interface Prompt {
  client: DaemonClient;
  review: Review;
  /** The grants that the lasting answers would make. */
  remember: GrantScope[];
  /** Aborts when the review changes or goes away. */
  signal: AbortSignal;
  isAnswered: boolean;
}

interface Choice {
  word: string;
  /** The single key that also chooses it. What lasts for always has none, so that a slip cannot choose it. */
  key?: string;
  isOffered(prompt: Prompt): boolean;
  /** `rest` is what was typed after the word. */
  run(prompt: Prompt, rest: string): Promise<void>;
}

async function approve(prompt: Prompt, amendments: Amendments): Promise<void> {
  const { id, revision, progress, workspace } = prompt.review;
  const answer = prompt.client.request('review/approve', {
    id,
    revision,
    progress: progress.version,
    ...amendments,
  });
  const result = await showingProgress(prompt.client, workspace, answer);
  prompt.isAnswered = result.state !== 'shown-again';
  say(result.state === 'shown-again' ? `Not approved: ${result.why}.` : 'Approved.');
}

async function deny(prompt: Prompt): Promise<void> {
  const { id, progress } = prompt.review;
  const reason = await askLine('Reason for the agent (optional): ', prompt.signal);
  await prompt.client.request('review/deny', { id, reason });
  prompt.isAnswered = true;
  say(
    progress.comments.length > 0
      ? `Sent back with ${count(progress.comments.length, 'comment')}.`
      : 'Denied.',
  );
}

async function editPatterns(prompt: Prompt): Promise<void> {
  const edited: GrantScope[] = [];
  for (const { action, pattern } of prompt.remember) {
    const typed = await askLine(`Pattern for ${action} (Enter keeps ${oneLine(pattern)}): `, prompt.signal);
    edited.push({ action, pattern: typed || pattern });
  }
  prompt.remember = edited;
}

/** Makes a choice that does one thing to one file, and then lists the files as they now stand. */
function onFile(
  makeStep: (prompt: Prompt, file: ReviewFile) => ProgressStep | Promise<ProgressStep>,
): Choice['run'] {
  return async (prompt, rest) => {
    const { client, review, signal } = prompt;
    const step = await makeStep(prompt, await chooseFile(review, rest, signal));
    const progress = await client.request('review/progress', { id: review.id, steps: [step] });
    // If another window has changed it too, the old version stays, and the review is shown again.
    if (progress.version <= review.progress.version + 1) prompt.review = { ...review, progress };
    process.stdout.write(renderFileList({ ...review, progress }));
  };
}

async function view({ client, review, signal }: Prompt, rest: string): Promise<void> {
  await page(await renderDiff(client, review.id, await chooseFile(review, rest, signal)));
}

const conflictsOf = ({ review }: Prompt): string[] =>
  review.files
    .filter(({ conflict, path }) => conflict && !review.progress.skipped.includes(path))
    .map(({ path }) => path);
const hasFiles = ({ review }: Prompt): boolean => review.files.length > 0;
const isDivisible = (prompt: Prompt): boolean => hasFiles(prompt) && !prompt.review.whole;
const canRemember = ({ remember }: Prompt): boolean => remember.length > 0;

/** Each inner list is one line of the prompt. */
const CHOICES: Choice[][] = [
  [
    { word: 'view', key: 'v', isOffered: hasFiles, run: view },
    {
      word: 'skip',
      key: 'k',
      isOffered: isDivisible,
      run: onFile(({ review }, file) => skipOrInclude(review, file)),
    },
    {
      word: 'hunks',
      key: 'h',
      isOffered: isDivisible,
      run: onFile(({ client, review, signal }, file) => askAboutHunks(client, review, file, signal)),
    },
    {
      word: 'comment',
      key: 'c',
      isOffered: hasFiles,
      run: onFile(({ client, review, signal }, file) => askForComment(client, review, file, signal)),
    },
  ],
  [
    { word: 'approve', key: 'a', isOffered: () => true, run: (prompt) => approve(prompt, {}) },
    {
      word: 'overwrite',
      isOffered: (prompt) => conflictsOf(prompt).length > 0,
      run: (prompt) => approve(prompt, { overwrite: conflictsOf(prompt) }),
    },
    {
      word: 'session',
      key: 's',
      isOffered: canRemember,
      run: (prompt) => approve(prompt, { remember: prompt.remember }),
    },
    {
      word: 'folder',
      key: 'f',
      isOffered: ({ remember }) => folderScopes(remember).length > 0,
      run: (prompt) => approve(prompt, { remember: folderScopes(prompt.remember) }),
    },
    {
      word: 'while',
      key: 'w',
      isOffered: canRemember,
      async run(prompt) {
        const lasts = parseDuration(await askLine('For how long, such as 15m? ', prompt.signal));
        await approve(prompt, { remember: prompt.remember, lasts });
      },
    },
    {
      word: 'always',
      isOffered: canRemember,
      run: (prompt) => approve(prompt, { remember: prompt.remember, lasts: 'always' }),
    },
    { word: 'pattern', key: 'p', isOffered: canRemember, run: editPatterns },
    {
      word: 'modify',
      key: 'm',
      isOffered: (prompt) => prompt.review.editable !== null || isDivisible(prompt),
      run: async (prompt) => approve(prompt, await modify(prompt.client, prompt.review, prompt.signal)),
    },
    { word: 'deny', key: 'd', isOffered: () => true, run: deny },
  ],
];

function explainChoices(prompt: Prompt): string[] {
  const folders = folderScopes(prompt.remember);
  const { comments } = prompt.review.progress;
  return [
    canRemember(prompt) &&
      `"session", "while" and "always" also allow: ${describeRemembered(prompt.remember)}`,
    folders.length > 0 && `"folder" also allows, for this session: ${describeRemembered(folders)}`,
    conflictsOf(prompt).length > 0 && `"overwrite" lands the agent's version over what was changed meanwhile`,
    comments.length > 0 && `"deny" sends it back with ${count(comments.length, 'comment')}`,
  ].filter((line) => line !== false);
}

/** Asks once. Enter alone answers nothing, so that a stray key cannot. */
export async function askForChoice(prompt: Prompt): Promise<void> {
  const offered = CHOICES.map((line) => line.filter((choice) => choice.isOffered(prompt)));
  const [onFiles, answers] = offered.map((line) =>
    line.map(({ word, key }) => (key ? word.replace(key, `[${key}]`) : word)).join(', '),
  );
  say(['', ...explainChoices(prompt), ...(onFiles ? [`For a file: ${onFiles}`] : [])].join('\n'));
  const [, typed = '', rest = ''] = /^(\S*)\s*(.*)$/.exec(await askLine(`${answers}? `, prompt.signal)) ?? [];
  const isChosen = ({ word, key }: Choice): boolean => [word, key].includes(typed.toLowerCase());
  // "a 2" must not approve everything, so only the choices for a file take more words.
  await (rest ? offered[0] : offered.flat())?.find(isChosen)?.run(prompt, rest);
}
