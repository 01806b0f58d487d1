import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { DaemonClient } from '../../client/daemon-client';
import { ACTIONS, type GrantScope } from '../../protocol/decision';
import { scopesWithout } from '../../protocol/words/review-display';
import type { ProgressStep } from '../../protocol/review-progress';
import { type AnswerResult, type Approval, NEVER, type Review } from '../../protocol/reviews';
import { Refusal } from '../../support/errors';
import { count, oneLine } from '../../support/text';
import { withDaemon } from '../connect';
import { collect, parseDuration } from '../options';
import { EXIT, print, printJson, say } from '../output';
import { placeComment } from './comment';
import { reviewInTerminal } from './terminal';
import { renderReview } from './view';
import { showingProgress } from '../showing-progress';

interface Options {
  json?: boolean;
}

interface ApproveOptions extends Options {
  replace?: string[];
  skip?: string[];
  overwrite?: string[];
  command?: string;
  remember?: boolean;
  for?: number;
  always?: boolean;
  scope?: GrantScope[];
  reason?: string;
  revision?: string;
}

interface ReviseOptions extends Options {
  comment?: string[];
  reason?: string;
}

function collectScope(pair: string, earlier: GrantScope[] = []): GrantScope[] {
  const action = ACTIONS.find((one) => pair.startsWith(`${one}=`));
  if (!action) throw new InvalidArgumentError(`Start it with one of ${ACTIONS.join('=, ')}=.`);
  return [...earlier, { action, pattern: pair.slice(action.length + 1).trim() }];
}

function printReview(review: Review, { json }: Options): void {
  if (json) return printJson(review);
  const { id, agent, action, target, risk, files, expires } = review;
  const touched =
    (action === 'run' || review.turn) && files.length > 0 ? `  (${count(files.length, 'file')})` : '';
  print(
    `${id}  ${oneLine(agent)}  ${action} ${oneLine(target, 100)}${touched}  risk ${risk}${expires === NEVER ? '' : `  until ${expires}`}`,
  );
}

async function findReview(client: DaemonClient, id: string): Promise<Review> {
  const review = (await client.request('review/list', { kept: true })).find((one) => one.id === id);
  if (review) return review;
  const draft = (await client.request('draft/list', {})).find((one) => one.id === id);
  if (draft)
    throw new Refusal(
      `${id} is a draft. ${draft.review ? `Its review is ${draft.review}.` : `\`airlock draft review ${id}\` opens its review.`}`,
    );
  const ending = await client.request('review/ending', { id });
  const why = ending?.why ?? 'it was answered or has expired, or the id is wrong';
  throw new Refusal(`${id} is not waiting: ${why}. See \`airlock review list --kept\`.`);
}

function printAnswer(id: string, result: AnswerResult, { json }: Options): void {
  if (json) printJson({ id, ...result });
  if (result.state === 'shown-again') {
    say(`Not approved: ${result.why}. Look at it with \`airlock review show ${id}\`, then approve again.`);
    process.exitCode = EXIT.finding;
  } else if (!json) print(`${id} ${result.state.replace('-', ' ')}`);
}

async function approve(client: DaemonClient, id: string, options: ApproveOptions): Promise<void> {
  const review = await findReview(client, id);
  const replace = (options.replace ?? []).map((pair) => {
    // A path may hold `=` itself, so it is found among the review's.
    const path = review.files.findLast((file) => pair.startsWith(`${file.path}=`))?.path;
    if (path === undefined)
      throw new Refusal(`--replace takes PATH=FILE with a path of this review, not ${pair}`);
    return { path, content: { base64: readFileSync(pair.slice(path.length + 1), 'base64') } };
  });
  const lasts: Approval['lasts'] = options.always
    ? 'always'
    : (options.for ?? (options.remember ? 'session' : undefined));
  if (lasts === undefined && (options.scope ?? options.reason) !== undefined)
    throw new Refusal('--scope and --reason go with --remember, --for or --always');
  if (lasts !== undefined && review.remember.length === 0)
    throw new Refusal('this review cannot be remembered: it is asked every time');
  const { skip, overwrite, command, reason } = options;
  const revision = Number(options.revision ?? review.revision);
  const remember = lasts === undefined ? [] : (options.scope ?? scopesWithout(review, skip ?? []));
  // What the person has skipped or edited in an editor holds here too.
  const progress = review.progress.version;
  const approval = { id, revision, progress, replace, skip, overwrite, command, remember, lasts, reason };
  const answer = client.request('review/approve', approval);
  printAnswer(id, await showingProgress(client, review.workspace, answer), options);
}

/** A path may hold `:` and `=` itself, so it is found among the review's. */
async function commentFrom(client: DaemonClient, review: Review, given: string): Promise<ProgressStep> {
  const spelled = given.trim().replace(/^\.\//, '');
  const file = review.files.findLast(({ path }) => spelled.startsWith(`${path}:`));
  const [, line, text] = /^:\s*([1-9]\d{0,8})\s*=(.*\S.*)$/s.exec(spelled.slice(file?.path.length)) ?? [];
  if (!file || !line || !text)
    throw new Refusal(`--comment takes PATH:LINE=TEXT with a path of this review, not ${oneLine(given)}`);
  const place = await placeComment(client, review.id, file, Number(line));
  return { step: 'comment', comment: { ...place, text } };
}

async function revise(client: DaemonClient, id: string, options: ReviseOptions): Promise<void> {
  const review = await findReview(client, id);
  const steps = await Promise.all((options.comment ?? []).map((given) => commentFrom(client, review, given)));
  if (review.kept) throw new Refusal(`${id} was set aside, so no agent waits for it. Approve it or deny it.`);
  await client.request('review/progress', { id, steps });
  printAnswer(id, await client.request('review/deny', { id, reason: options.reason, revise: true }), options);
  const draft = (await client.request('draft/list', {})).find((one) => one.id === review.draft);
  if (draft && !draft.running)
    say(
      `Its agent has exited. It hears this when you go on with \`airlock start --draft ${draft.id} AGENT\`.`,
    );
}

async function watch(client: DaemonClient, options: Options): Promise<void> {
  let shown = new Set<string>();
  const keyOf = ({ id, revision }: Review): string => `${id} ${revision}`;
  client.on('review/changed', ({ reviews }) => {
    for (const review of reviews) if (!review.kept && !shown.has(keyOf(review))) printReview(review, options);
    shown = new Set(reviews.map(keyOf));
  });
  await client.request('client/attach', { folders: [], reviewer: true, everywhere: true });
  say('Attached as a reviewer.');
  await client.closed;
  say('The daemon stopped.');
}

export function addReviewCommand(program: Command): void {
  const review = program
    .command('review')
    .summary('approve, edit or deny what agents want to do')
    .description(
      'Answer waiting reviews in this terminal, one by one, with their diffs. The commands below do the same for scripts.',
    )
    .option('--only <id>', 'answer this one review, then leave')
    .action(({ only }: { only?: string }) => withDaemon((client) => reviewInTerminal(client, only)));
  const add = (name: string, description: string): Command =>
    review.command(name).description(description).option('--json', 'print JSON');

  add('list', 'list the waiting reviews, of every workspace')
    .option(
      '--kept',
      'list the changes that were denied, skipped or expired in the last day instead; they can still be approved',
    )
    .action((options: Options & { kept?: boolean }) =>
      withDaemon(async (client) => {
        const kept = options.kept ?? false;
        for (const one of await client.request('review/list', { kept }))
          if (one.kept === kept) printReview(one, options);
      }),
    );
  add('watch', 'stay attached as a reviewer, and print each review as it comes').action((options: Options) =>
    withDaemon((client) => watch(client, options)),
  );
  add('show <id>', 'show a review with all its diffs').action((id: string, { json }: Options) =>
    withDaemon(async (client) => {
      const found = await findReview(client, id);
      if (!json) return void process.stdout.write(await renderReview(client, found, 'whole'));
      const diffs = found.files.map(({ path }) => client.request('review/file', { id, path }));
      printJson({ ...found, diffs: await Promise.all(diffs) });
    }),
  );
  add('approve <id>', 'approve a review; exits 1 where a file changed, and it must be looked at again')
    .option('--replace <path=file>', "land FILE's content at PATH; may be repeated", collect)
    .option('--skip <path>', 'leave this path out; may be repeated', collect)
    .option(
      '--overwrite <path>',
      "in a conflict, land the agent's version or deletion anyway; may be repeated",
      collect,
    )
    .option('--command <text>', 'run this command instead')
    .option('--remember', 'allow the same for the rest of the session')
    .option('--for <time>', 'allow the same for this long, such as 15m, within the session', parseDuration)
    .addOption(
      new Option('--always', "allow the same in this repository's worktrees, until it is revoked").conflicts([
        'for',
        'remember',
      ]),
    )
    .option(
      '--scope <action=pattern>',
      'what to allow, in place of what is offered; may be repeated',
      collectScope,
    )
    .option('--reason <text>', 'why it is allowed, for the trace and the list of grants')
    .option(
      '--revision <number>',
      'approve only if the review is still at this revision, from `review list --json`',
    )
    .action((id: string, options: ApproveOptions) => withDaemon((client) => approve(client, id, options)));
  add('revise <id>', 'send a review back with comments; in a draft, the agent goes on with its work')
    .option('--comment <path:line=text>', 'comment on a line of the new text; may be repeated', collect)
    .option('--reason <text>', 'what the agent is told about the whole')
    .action((id: string, options: ReviseOptions) => withDaemon((client) => revise(client, id, options)));
  add('deny <id>', 'deny a review')
    .option('--reason <text>', 'what the agent is told')
    .action((id: string, options: Options & { reason?: string }) =>
      withDaemon(async (client) =>
        printAnswer(id, await client.request('review/deny', { id, reason: options.reason }), options),
      ),
    );
}
