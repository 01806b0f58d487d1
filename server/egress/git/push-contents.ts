// Finds out what a push would do, from the objects that the sandbox's git sent.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../support/errors';
import { ChangeSetSide } from '../../workspace/repository/reading/change-set-side';
import { Refs } from '../../workspace/repository/reading/refs';
import type { HostGit } from './host-git';
import type { PacketReader } from './packets';
import type { Advertisement, PushRequest, RefUpdate } from './push-request';

const MAX_PACK_BYTES = 2 ** 31;
const BORROWED = 'borrowed';
const SHOWN_COMMITS = 20;

export interface Version {
  mode: number;
  id: string;
}

/** What the pushed commits do to one path. */
export interface PushedFile {
  /** From the repository's top. */
  path: string;
  before: Version | null;
  /** The newest content that they hold for it, even if a later one of them deletes it. */
  after: Version | null;
  /** Its other contents in those commits. */
  earlier: Version[];
}

export interface ExaminedUpdate extends RefUpdate {
  isForced: boolean;
  /** How many commits the ref loses. Null where this machine does not have its old commit. */
  dropped: number | null;
  /** How many commits the ref gains, and the id and subject of the newest. */
  added: number;
  commits: string[];
  files: PushedFile[];
}

export interface PushContents {
  updates: ExaminedUpdate[];
  /** These select the objects to send. */
  revisions: string[];
  objects: string[];
}

const linesOf = (output: Buffer): string[] => output.toString().split('\n').filter(Boolean);

/** Those of the revisions that name something, as ids. */
async function existing(git: HostGit, revisions: string[]): Promise<string[]> {
  const lines = linesOf(await git.ask(['cat-file', '--batch-check=%(objectname)'], revisions));
  return lines.filter((line) => /^[\da-f]+$/.test(line));
}

/** Stores the pack, and gives the ids in it. */
async function receivePack(git: HostGit, input: PacketReader): Promise<Set<string>> {
  const stored = await git.ask(['index-pack', '--stdin', `--max-input-size=${MAX_PACK_BYTES}`], input.rest());
  const name = /^pack\t([\da-f]+)/.exec(stored.toString('latin1'))?.[1];
  async function* index(): AsyncGenerator<Buffer> {
    yield readFileSync(join(git.folder, 'objects', 'pack', `pack-${name}.idx`));
  }
  return new Set(linesOf(await git.ask(['show-index'], index())).map((line) => line.split(' ')[1] ?? ''));
}

/**
 * The history beneath the pushed commits is read from the user's repository, whose git folder this is. Only its objects
 * are linked: its list of further stores could lead anywhere, and git would quote that file in its errors.
 */
function borrowHistory(git: HostGit, gitFolder: string): void {
  const borrowed = join(git.folder, BORROWED);
  mkdirSync(borrowed);
  for (const name of readdirSync(join(gitFolder, 'objects')))
    if (/^(pack|[\da-f]{2})$/.test(name)) symlinkSync(join(gitFolder, 'objects', name), join(borrowed, name));
  writeFileSync(join(git.folder, 'objects/info/alternates'), `${borrowed}\n`);
  const shallow = new ChangeSetSide().text(join(gitFolder, 'shallow'))?.match(/^[\da-f]{40,64}$/gm);
  if (shallow) writeFileSync(join(git.folder, 'shallow'), `${shallow.join('\n')}\n`);
}

/** Fetches what the remote has and the user's repository lacks. */
async function catchUp(git: HostGit, gitFolder: string): Promise<void> {
  const tips = await new Refs(new ChangeSetSide(), gitFolder).tips();
  const fetched = tips.filter(({ ref }) => ref.startsWith('refs/remotes/')).map(({ id }) => `${id}^{commit}`);
  const known = new Set(await existing(git, fetched));
  await git.ask(
    ['update-ref', '--stdin'],
    [...known].map((id) => `update refs/known/${id} ${id}`),
  );
  await git.ask(['fetch', '--quiet', 'origin', '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']);
}

/**
 * Gives null unless the sandbox itself sent every object that would go out. Borrowed ones must not, since a command
 * can link its repository's objects to those of any other on the machine.
 */
async function selectObjects(
  git: HostGit,
  tips: string[],
  remoteIds: string[],
  sent: Set<string>,
): Promise<{ excluded: string[]; revisions: string[]; objects: string[] } | null> {
  const excluded = (await existing(git, remoteIds)).map((id) => `^${id}`);
  const revisions = [...tips, ...excluded];
  const listing = await git
    .ask(['rev-list', '--objects', '--no-object-names', '--stdin'], revisions)
    .catch(() => null);
  const objects = listing && linesOf(listing);
  return objects?.every((id) => sent.has(id)) ? { excluded, revisions, objects } : null;
}

function versionOf(mode = '', id = ''): Version | null {
  // A submodule's commit is no content of this repository.
  return /^1[02]0/.test(mode) ? { mode: parseInt(mode, 8), id } : null;
}

async function filesOf(git: HostGit, revisions: string[]): Promise<PushedFile[]> {
  const newestFirst = linesOf(await git.ask(['rev-list', '--topo-order', '--stdin'], revisions));
  const args = ['diff-tree', '--stdin', '--root', '-r', '-c', '--raw', '-z', '--no-abbrev', '--no-commit-id'];
  const fields = (await git.ask(args, newestFirst)).toString().split('\0');
  const files = new Map<string, PushedFile>();
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [record = '', path = ''] = fields.slice(index, index + 2);
    // There is a colon for each parent, and then a mode and an id for each parent and for the commit.
    const parents = record.lastIndexOf(':') + 1;
    const words = record.slice(parents).split(' ');
    const version = versionOf(words[parents], words[2 * parents + 1]);
    const { after = null, earlier = [] } = files.get(path) ?? {};
    if (after && version) earlier.push(version);
    files.set(path, {
      path,
      before: versionOf(words[0], words[parents + 1]),
      after: after ?? version,
      earlier,
    });
  }
  return [...files.values()].filter(({ before, after }) => before ?? after);
}

async function examineUpdate(git: HostGit, update: RefUpdate, excluded: string[]): Promise<ExaminedUpdate> {
  const { ref, from, to } = update;
  if (!to) return { ...update, isForced: false, dropped: null, added: 0, commits: [], files: [] };
  const [tip] = await existing(git, [`${to}^{commit}`]);
  if (!tip) throw new Refusal(`${ref} would not lead to a commit, so its push cannot be reviewed`);
  const [old] = from ? await existing(git, [`${from}^{commit}`]) : [];
  const countOf = async (revisions: string[]): Promise<number> =>
    Number((await git.ask(['rev-list', '--count', '--stdin'], revisions)).toString());
  const gained = old ? [tip, `^${old}`] : [tip, ...excluded];
  const log = ['log', '--stdin', `--max-count=${SHOWN_COMMITS}`, '--format=%h %s'];
  const [dropped, added, commits, files] = await Promise.all([
    old ? countOf([old, `^${tip}`]) : null,
    countOf(gained),
    git.ask(log, gained).then(linesOf),
    filesOf(git, [tip, ...excluded]),
  ]);
  const isForced = from !== null && (dropped !== 0 || ref.startsWith('refs/tags/'));
  return { ...update, isForced, dropped, added, commits, files };
}

/** Takes the pack that follows the request in `input`. */
export async function examinePush(
  git: HostGit,
  {
    request,
    input,
    advertisement,
  }: { request: PushRequest; input: PacketReader; advertisement: Advertisement },
  gitFolder: string,
): Promise<PushContents> {
  const tips = request.updates.flatMap(({ to }) => to ?? []);
  const sent = tips.length > 0 ? await receivePack(git, input) : new Set<string>();
  borrowHistory(git, gitFolder);
  const remoteIds = [...new Set(advertisement.refs.map(([id]) => id))];
  let selected = await selectObjects(git, tips, remoteIds, sent);
  if (!selected) {
    // What the command has fetched, as in `git pull && git push`, is not in the user's repository yet.
    await catchUp(git, gitFolder);
    selected = await selectObjects(git, tips, remoteIds, sent);
  }
  if (!selected)
    throw new Refusal('git did not send all that this push needs. Run `git fetch`, and then push');
  const updates: ExaminedUpdate[] = [];
  for (const update of request.updates) updates.push(await examineUpdate(git, update, selected.excluded));
  return { updates, revisions: selected.revisions, objects: selected.objects };
}

/** Those of the objects that the user's repository has too. */
export async function borrowedObjects(git: HostGit, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const { stdin, stdout } = git.start(
    ['cat-file', '--batch-check=%(objectname)'],
    { GIT_OBJECT_DIRECTORY: join(git.folder, BORROWED) },
    () => {},
  );
  stdin.end(`${ids.join('\n')}\n`);
  return new Set(linesOf(Buffer.concat((await stdout.toArray()) as Buffer[])));
}

/** Reads those of the blobs that exist and have at most this size. */
export async function readBlobs(git: HostGit, ids: string[], maxBytes: number): Promise<Map<string, Buffer>> {
  const wanted = linesOf(await git.ask(['cat-file', '--batch-check'], ids))
    .map((line) => line.split(' '))
    .filter(([, type, size]) => type === 'blob' && Number(size) <= maxBytes);
  const output = await git.ask(
    ['cat-file', '--batch'],
    wanted.map(([id = '']) => id),
  );
  const blobs = new Map<string, Buffer>();
  let end = -1;
  for (const [id = '', , size] of wanted) {
    const start = output.indexOf('\n', end + 1) + 1;
    blobs.set(id, output.subarray(start, (end = start + Number(size))));
  }
  return blobs;
}
