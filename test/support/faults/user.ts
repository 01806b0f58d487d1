import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { startDatabaseProgram } from '../workspace/database';

export const USER_ACTS = [
  'saves in the editor',
  'saves elsewhere',
  "saves the agent's file",
  'stages',
  'commits',
  'switches',
  'tags an old commit',
  'runs git status',
  'runs git gc',
  'writes to the database',
];

/** A person who works in the repository while an agent does, and remembers all that they got done. */
export class User {
  lines = [];
  looseLines = [];
  refs = [];
  staged = [];
  rows = [];
  branch = 'main';

  constructor(world, editor) {
    Object.assign(this, { world, editor, database: startDatabaseProgram(world), acts: 0 });
  }

  /** Git can refuse, as when the agent holds a lock. What it refused is not done, and so cannot be lost. */
  async git(...args) {
    const { status, stdout } = await this.world.start('git', args).done;
    return status === 0 ? stdout.trim() : null;
  }

  async save(name, line) {
    const path = this.world.path(name);
    const before = this.world.exists(name) ? this.world.read(name) : null;
    appendFileSync(path, line);
    this.lines.push([name, line]);
    const base64 = before === null ? null : Buffer.from(before).toString('base64');
    const writes = [{ kind: 'save', path, before: base64, text: (before ?? '') + line }];
    await this.editor.request('client/wrote', { writes });
  }

  async act(what, agentsFile) {
    const name = `user-${this.acts++}`;
    const line = `${name}\n`;
    switch (what) {
      case 'saves in the editor':
        return this.save('mine.txt', line);
      case "saves the agent's file":
        return this.save(agentsFile, line);
      case 'saves elsewhere':
        this.world.write({ [name]: line });
        return this.looseLines.push([name, line]);
      case 'stages':
        await this.save(name, line);
        if ((await this.git('add', name)) !== null) this.staged.push(name);
        return;
      case 'commits':
        await this.save(name, line);
        await this.git('add', name);
        if ((await this.git('commit', '-qm', name, '--', name)) !== null) this.refs.push([this.branch, name]);
        return;
      case 'switches':
        if ((await this.git('switch', '-qc', name)) !== null) this.branch = name;
        return;
      case 'tags an old commit':
        if ((await this.git('tag', name, this.abandoned)) !== null) this.refs.push([name, 'abandoned']);
        return;
      case 'runs git status':
        return this.git('status');
      case 'runs git gc':
        return this.git('gc', '-q');
      case 'writes to the database':
        await this.database.insert(name);
        return this.rows.push(name);
    }
  }

  /** Leaves a commit that nothing names, which a `git gc --prune=now` would remove. */
  abandonCommit() {
    const tree = this.world.git('rev-parse', 'HEAD^{tree}').trim();
    this.abandoned = this.world.git('commit-tree', tree, '-m', 'abandoned', '-m', `${this.acts++}`).trim();
  }

  /** Airlock cannot know who saved outside the editor. Such a file may go back, but only into a kept copy. */
  async expectLooseSaves(mayBePutBack) {
    const kept = (await this.editor.request('review/list', { kept: true })).filter((one) => one.kept);
    for (const [name, line] of this.looseLines.splice(0)) {
      if (this.world.exists(name) || !mayBePutBack) {
        expect(this.world.read(name)).toBe(line);
        continue;
      }
      const { id } = kept.find(({ files }) => files.some(({ path }) => path === name)) ?? {};
      expect(id, `a copy of ${String(name)}`).toBeDefined();
      expect((await this.editor.request('review/file', { id, path: name })).after.text).toBe(line);
    }
  }

  expectAllStillThere() {
    const { world } = this;
    for (const [name, line] of this.lines) expect(world.read(name), name).toContain(line);
    for (const [ref, subject] of this.refs)
      expect(world.git('log', '--format=%s', ref, '--').split('\n'), ref).toContain(subject);
    expect(world.git('ls-files').split('\n')).toEqual(expect.arrayContaining(this.staged));
    expect(world.git('branch', '--show-current').trim()).toBe(this.branch);
    expect(this.database.rows()).toEqual(expect.arrayContaining(this.rows));
    world.git('fsck', '--no-dangling');
  }
}
