import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DraftFiles } from '../../../server/drafts/draft-files';
import { fileEntry, readEntry } from '../../../server/workspace/files/entries';
import { REAL_FILES } from '../../../server/workspace/files/file-view';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

requires(needs.bubblewrap());

const REAL = { a: 'real', 'b/a': 'real', 'b/b/a': 'real' };
const text = (content) => fileEntry(Buffer.from(content), 0o644);

/** Every file beneath a folder as a view shows it, by its name from the root. */
function filesIn(view, root, folder = '') {
  const entries = view.list(join(root, folder)).flatMap((entry) => {
    const name = join(folder, entry);
    const place = view.locate(join(root, name));
    if (entry === '.git') return [];
    return statSync(place).isDirectory()
      ? Object.entries(filesIn(view, root, name))
      : [[name, readFileSync(place, 'utf8')]];
  });
  return Object.fromEntries(entries);
}

/** The writes that remove a path, with all that is in it. */
function removal(files, path) {
  const before = readEntry(files.locate(path));
  const inside =
    before?.type === 'folder' ? files.list(path).flatMap((name) => removal(files, join(path, name))) : [];
  return before ? [{ path, before, after: null, role: 'source' }, ...inside] : [];
}

const step = fc.record({
  name: fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/')),
  content: fc.option(fc.constantFrom('real', 'one', 'two'), { freq: 3 }),
  restarts: fc.boolean(),
});

test('a draft shows what its writes made, also after a restart, and the real files stay', async () => {
  const world = useWorld(REAL);
  const [root, folder] = [world.workspace, join(world.base, 'draft')];
  const property = fc.asyncProperty(fc.array(step, { maxLength: 8 }), async (steps) => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    let files = new DraftFiles(folder, [root]);
    await files.load();
    const model = { ...REAL };
    for (const { name, content, restarts } of steps) {
      const above = Object.keys(model).find((other) => name.startsWith(`${other}/`));
      const cleared = above ?? name;
      await files.write(removal(files, join(root, cleared)), Date.now());
      for (const other of Object.keys(model)) if (`${other}/`.startsWith(`${cleared}/`)) delete model[other];
      if (content !== null) {
        await files.write(
          [{ path: join(root, name), before: null, after: text(content), role: 'source' }],
          Date.now(),
        );
        model[name] = content;
      }
      if (restarts) await (files = new DraftFiles(folder, [root])).load();
      expect(filesIn(files, root)).toEqual(model);
    }
    const changed = files.changed.filter(
      ({ base, after }) => base?.type === 'file' || after?.type === 'file',
    );
    const differing = Object.keys({ ...REAL, ...model }).filter((name) => REAL[name] !== model[name]);
    expect(changed.map(({ path }) => path).sort()).toEqual(differing.map(world.path).sort());
    expect(filesIn(REAL_FILES, root)).toEqual(REAL);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 60) });
});

test('a draft that is full refuses more, keeps what it has, and can still shrink', async () => {
  const world = useWorld();
  const folder = join(world.base, 'draft');
  mkdirSync(folder);
  const files = new DraftFiles(folder, [world.workspace], { bytes: 10_000, files: 2 });
  await files.load();
  const write = (name, size) =>
    files.write([{ path: world.path(name), before: null, after: text('x'.repeat(size)), role: 'source' }], 0);
  await write('a', 1);
  await expect(write('b', 20_000)).rejects.toThrow('What it has so far is kept');
  await write('b', 2);
  await expect(write('c', 1)).rejects.toThrow('2 files');
  await write('b', 1);
  expect(filesIn(files, world.workspace)).toEqual({ a: 'x', b: 'x' });
});
