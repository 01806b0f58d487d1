// What is left on a machine after a workflow, as named facts that two machines can be compared by: every file of
// the projects and the servers, and what each git repository holds.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { posix } from 'node:path';
import micromatch from 'micromatch';
import type { Machine } from './machine/machine';
import { PROJECT, PROJECTS } from './workflow';

export type Facts = Map<string, string>;

/** Files up to this size are kept as text, so that a difference can be read. */
const SHOWN_BYTES = 400;
const FIELDS = ['%H', '%P', '%T', '%an <%ae>', '%cn <%ce>', '%B'];

const digest = (content: string | Buffer): string =>
  createHash('sha256').update(content).digest('hex').slice(0, 12);

function describeEntry(path: string): string {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return `a link to ${readlinkSync(path)}`;
  if (!stats.isFile()) return stats.isDirectory() ? 'a folder' : 'a special file';
  const content = readFileSync(path);
  const isShown = content.length <= SHOWN_BYTES && !content.includes(0);
  const mode = (stats.mode & 0o777).toString(8);
  return `mode ${mode}, ${isShown ? JSON.stringify(String(content)) : `${content.length} bytes, ${digest(content)}`}`;
}

/**
 * A name for each commit that leaves out its time, and so is the same on both sides. It covers the commit's tree,
 * people, message and ancestors, and whether it is signed.
 */
function timelessNames(log: string, signed: Set<string>): Map<string, string> {
  const names = new Map<string, string>();
  for (const record of log.split('\0').filter(Boolean)) {
    const [id = '', parents = '', tree, author, committer, text = ''] = record.split('\x1f');
    const message = text.replace(/\b[0-9a-f]{7,40}\b/g, 'ID');
    const ancestors = parents.split(' ').map((parent) => names.get(parent));
    const signature = signed.has(id) ? 'signed' : 'unsigned';
    const whole = digest(JSON.stringify([ancestors, tree, author, committer, message, signature]));
    names.set(id, `[${message.split('\n')[0]}, ${signature}, tree ${tree?.slice(0, 7)}, ${whole}]`);
  }
  return names;
}

async function addRepository(facts: Facts, machine: Machine, cwd: string): Promise<void> {
  const git = async (...args: string[]): Promise<string> => {
    const { status, stdout, stderr } = await machine.run('git', args, { cwd });
    return status === 0 ? stdout : `${stdout}${stderr}status ${status}`;
  };
  const everything = ['--all', '--reflog', '--topo-order', '--reverse'];
  const headers = (await git('rev-list', '--header', ...everything)).split('\0');
  const signed = new Set(headers.filter((text) => /^gpgsig /m.test(text)).map((text) => text.slice(0, 40)));
  const names = timelessNames(
    await git('log', '-z', `--format=${FIELDS.join('%x1f')}`, ...everything),
    signed,
  );
  const tag = '%(*objectname) %(subject) %(if)%(contents:signature)%(then)signed%(else)unsigned%(end)';
  const questions = {
    refs: ['for-each-ref', `--format=%(refname) %(if)%(*objectname)%(then)${tag}%(else)%(objectname)%(end)`],
    stashes: ['stash', 'list', '--format=%H'],
    index: ['ls-files', '--stage'],
    worktrees: ['worktree', 'list', '--porcelain'],
    settings: ['config', '--local', '--list'],
    objects: ['fsck', '--no-dangling', '--no-progress'],
  };
  for (const [name, args] of Object.entries(questions)) {
    const answer = (await git(...args)).replace(/\b[0-9a-f]{40}\b/g, (id) => names.get(id) ?? id);
    facts.set(`git's ${name} in ${posix.relative(PROJECT, cwd) || '.'}`, answer);
  }
}

export async function factsOf(machine: Machine, unstable: string[]): Promise<Facts> {
  const facts: Facts = new Map();
  const isUnstable = micromatch.matcher(['.airlock', '**/__pycache__', ...unstable], { dot: true });

  async function visit(place: string): Promise<void> {
    const name = place.startsWith(PROJECTS) ? posix.relative(PROJECT, place) || '.' : place;
    if (isUnstable(name)) return;
    const path = machine.outside(place);
    facts.set(`file ${name}`, describeEntry(path));
    if (!lstatSync(path).isDirectory()) return;
    const isGitFolder = place.endsWith('.git');
    if (existsSync(`${path}/.git`) || (isGitFolder && !place.endsWith('/.git')))
      await addRepository(facts, machine, place);
    // Git is asked about the rest of its folder, which is full of times.
    const inside = isGitFolder ? ['hooks', 'lfs/objects'] : readdirSync(path).sort();
    for (const entry of inside)
      if (!isGitFolder || existsSync(`${path}/${entry}`)) await visit(`${place}/${entry}`);
  }

  await visit(PROJECTS);
  await visit('/srv');
  facts.set('what the servers were asked to read', [...machine.readsReceived].sort().join('\n'));
  facts.set('what the servers were asked to change', machine.writesReceived.join('\n'));
  return facts;
}
