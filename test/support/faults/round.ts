import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { callTool, hookMessage, sendHook } from '../hooks';
import { processesWith } from '../linux-sandbox';
import { replacing } from '../reviewer';

export const FAULT_POLICY = {
  defaults: { read: 'allow', run: 'allow', write: 'ask' },
  rules: [
    { name: 'free', effect: 'allow', write: '*/free' },
    { name: 'locked', effect: 'deny', write: '*/locked' },
  ],
};
export const USER_LINE = 'typed by the user\n';
export const CALLS = ['command', 'own edit', 'tool edit'];
export const ANSWERS = ['approve', 'modify', 'deny', 'approve and undo'];

const MIDDLE = 'one\ntwo\nthree\n';
const BEFORE = { a: `old\n${MIDDLE}`, b: 'old\n', gone: 'old\n' };
const PROPOSED = `new\n${MIDDLE}`;
const MODIFIED = `the reviewer's\n${MIDDLE}`;

function filesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, 'utf8')]));
}

/** One call in a folder of its own, with a person's answer to it, and what must hold whatever went wrong meanwhile. */
export class Round {
  /** Whether a yes was sent, and whether the daemon confirmed it. */
  consented = false;
  approved = false;
  undoing = false;

  constructor(world, name, call, answer) {
    Object.assign(this, {
      world,
      name,
      call,
      answer,
      folder: world.path(name),
      marker: join(world.base, 'struck'),
    });
    this.survivor = `survivor-${process.pid}-${name}`;
    rmSync(this.marker, { force: true });
    const files = { ...BEFORE, free: 'old\n', locked: 'old\n' };
    world.write(Object.fromEntries(Object.entries(files).map(([file, text]) => [`${name}/${file}`, text])));
  }

  get struck() {
    return existsSync(this.marker);
  }

  async makeCall() {
    const { world, name } = this;
    if (this.call === 'command') {
      const edits = 'sed -i s/old/new/ a; echo more >>b; rm gone; mkdir -p made/deep; echo new >made/deep/c';
      const script = `${edits}; echo more >>free; echo more >>locked; (exec -a ${this.survivor} sleep 600 &) &>/dev/null`;
      return world.airlock(['run', '--', 'bash', '-c', script], { cwd: this.folder });
    }
    const conversation = { session_id: name };
    const file_path = join(this.folder, 'a');
    const edits = [{ old_string: 'old', new_string: 'new' }];
    if (this.call === 'own edit') await callTool(world, 'MultiEdit', { file_path, edits }, conversation);
    else await this.writeByTool(hookMessage(world, 'Write', { file_path, content: PROPOSED }, conversation));
  }

  /** As the agent's tool does, which refuses a file that changed since it was read. */
  async writeByTool(message) {
    const { decision, input } = await sendHook(this.world, message);
    if (decision !== 'allow' || readFileSync(input.file_path, 'utf8') !== BEFORE.a) return;
    writeFileSync(input.file_path, input.content, { flag: 'r+' });
    await sendHook(this.world, { ...message, hook_event_name: 'PostToolUse' }).catch(() => {});
  }

  async waiting(victim, kept) {
    const reviews = await victim.editor.request('review/list', { kept });
    return reviews.filter(
      (one) => one.kept === kept && one.files.some(({ path }) => path === `${this.name}/a`),
    );
  }

  /** Answers as often as it is asked, since an answer that was cut off may have been lost. */
  async giveAnswer(victim, { id, revision, call, session }) {
    this.asked = { folder: this.world.workspace, session, call };
    if (this.answer === 'deny') return victim.editor.request('review/deny', { id });
    const edit = this.answer === 'modify' ? await this.modification(victim, id) : {};
    this.consented = true;
    this.struckBeforeYes ??= this.struck;
    const { state } = await victim.editor.request('review/approve', { id, revision, ...edit });
    this.approved ||= state === 'approved';
  }

  /** The reviewer keeps the user's line wherever the diff shows it. */
  async modification(victim, id) {
    const path = `${this.name}/a`;
    const { after } = await victim.editor.request('review/file', { id, path });
    return replacing(path, MODIFIED + (after.text.includes(USER_LINE) ? USER_LINE : ''));
  }

  async play(victim) {
    let isOver = false;
    const called = this.makeCall().finally(() => (isOver = true));
    const ignore = () => [];
    while (!isOver) {
      const [review] = await this.waiting(victim, false).catch(ignore);
      if (review) await this.giveAnswer(victim, review).catch(ignore);
      await delay(5);
    }
    await called;
    if (this.answer !== 'approve and undo' || !this.approved) return;
    this.undoing = true;
    this.undone = await (async () => victim.editor.request('changes/undo', this.asked))().then(
      Boolean,
      () => false,
    );
  }

  /** Returns whether the reviewed change is on disk. */
  checkFiles(userSaved) {
    const { free, locked, ...reviewed } = filesIn(this.folder);
    expect(locked, 'a denied write').toBe('old\n');
    expect(['old\n', 'old\nmore\n'], 'an allowed write, at most once').toContain(free);
    expect(reviewed.a?.split(USER_LINE).length, "the user's line, once").toBe(userSaved ? 2 : 1);
    reviewed.a = reviewed.a.replace(USER_LINE, '');

    const a = this.answer === 'modify' ? MODIFIED : PROPOSED;
    const after =
      this.call === 'command' ? { a, b: 'old\nmore\n', 'made/deep/c': 'new\n' } : { ...BEFORE, a };
    expect(this.consented ? [BEFORE, after] : [BEFORE], 'all that was approved, or nothing').toContainEqual(
      reviewed,
    );
    expect(
      readdirSync(this.folder).filter((name) => name.startsWith('.')),
      'litter',
    ).toEqual([]);
    const landed = isDeepStrictEqual(reviewed, after);
    if (this.undone) expect(landed, 'a change that was undone').toBe(false);
    if (this.approved && !this.undoing && this.call !== 'tool edit')
      expect(landed, 'a confirmed approval').toBe(true);
    return landed;
  }

  /** Its approval is on record, and what a crash kept for later does not land a second time. */
  async checkLandedOnce(victim, userSaved) {
    const { answers } = await victim.editor.request('trace/call', this.asked);
    expect(answers.map(({ answer }) => answer).join()).toMatch(/approved|modified/);
    for (const kept of await this.waiting(victim, true)) await this.giveAnswer(victim, kept).catch(() => {});
    this.checkFiles(userSaved);
  }

  async checkLeftovers() {
    await expect.poll(() => processesWith(this.survivor), { message: 'processes' }).toEqual([]);
    const mounts = readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
    expect(mounts.filter((line) => line.includes(`${this.world.airlockHome}/`))).toEqual([]);
  }
}
