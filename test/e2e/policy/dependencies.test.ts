import { describe, expect, test } from 'vitest';
import { installJudge } from '../../../server/judge/installs';
import { callWrite, govern } from '../../support/hooks';
import { imagine, recommended, rules, useGoverned } from '../../support/judging';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

const ROOT = '/imagined/work';
const MODULE = 'node_modules/lib/index.js';
const RECORD = 'node_modules/.package-lock.json';
const MANIFEST = 'node_modules/lib/package.json';
const PTH = '.venv/lib/python3.12/site-packages/a.pth';
const WHEEL = '.venv/lib/python3.12/site-packages/a-1.dist-info/RECORD';

/** What the preset says of the first of the paths that a command wrote. */
function effectOf(text, ...written) {
  const changes = written.map((path) => ({ path: `${ROOT}/${path}`, before: null, after: { type: 'file' } }));
  const isInstalled = installJudge({ text, cwd: ROOT, root: ROOT, changes });
  const [{ path }] = changes;
  const facts = { canonical: true, ignored: true, isInstalled: () => isInstalled(path) };
  return imagine({ workspace: recommended }).effect('write', path, facts);
}

test.each([
  [`echo x >> ${MODULE}`, MODULE],
  [`sed -i s/a/b/ ${MODULE}`, MODULE],
  ['node fix.js', MODULE],
  ['ln -sf ../../dist/a.js node_modules/.bin/jest', 'node_modules/.bin/jest'],
  ['ln -s dist node_modules', 'node_modules'],
  ['cp a.php vendor/lib/a.php', 'vendor/lib/a.php'],
  ['cp -r dist/. .', MODULE, RECORD, MANIFEST],
  ['echo x > "$(echo .venv/lib/*/site-packages)/a.pth"', PTH],
  [`npm install && echo x >> ${MODULE}`, MODULE, RECORD, MANIFEST],
  [`echo x >> ${MODULE}; npm test`, MODULE],
  ['npm ci && cd node_modules/lib && echo x | tee -a index.js', MODULE, RECORD, MANIFEST],
  ['npm ci && cp fix.js node_modules/lib', MODULE, RECORD, MANIFEST],
  [`f=${MODULE}; npm ci; echo x >> $f`, MODULE, RECORD, MANIFEST],
  ['npm ci; find node_modules -name index.js | xargs sed -i s/a/b/', MODULE, RECORD, MANIFEST],
  [`npm ci; perl -pi -e s/a/b/ ${MODULE}`, MODULE, RECORD, MANIFEST],
  ['npm ci; patch -p1 -d node_modules/lib < fix.patch', MODULE, RECORD, MANIFEST],
  [`npm ci; node -e "fs.appendFileSync('${MODULE}', 'x')"`, MODULE, RECORD, MANIFEST],
  [`npm ci; python3 - <<EOF\nopen('${MODULE}', 'a')\nEOF`, MODULE, RECORD, MANIFEST],
  [`npx replace-in-file a b ${MODULE}`, MODULE],
  [`npm exec -- sh -c 'echo x >> ${MODULE}'`, MODULE],
  ['node fix.js; npm test', MODULE],
  ['npm install other && node fix.js', MODULE, RECORD, 'node_modules/other/package.json'],
  ['git apply fix.patch && npm test', MODULE],
  [`touch ${RECORD}; node fix.js`, MODULE, RECORD, MANIFEST],
  ['uv run python fix.py', PTH],
  [`pip install a; python -c "open(site.getsitepackages()[0] + '/a.pth', 'w')"`, PTH, WHEEL],
])('by hand: %s', (text, ...written) => {
  expect(effectOf(text, ...written)).toBe('ask');
});

test.each([
  ...['npm ci', 'pnpm add a', 'yarn', 'bun install', 'make deps', 'npm run setup', 'npx patch-package'].map(
    (text) => [text, MODULE],
  ),
  ...[
    'pip3 install a',
    'uv sync',
    'poetry install',
    'python3 -m venv .venv',
    '.venv/bin/pip install -e .',
  ].map((text) => [text, PTH]),
  ...['composer install', 'php composer.phar update', 'bundle install', 'go mod vendor'].map((text) => [
    text,
    'vendor/a/b',
  ]),
  ['cd web && npm install 2>&1 | tail -5', `web/${MODULE}`],
  ['rm -rf node_modules && timeout 300 npm install > install.log; ls node_modules/lib', MODULE],
  ['git pull && cp .env.example .env.sample && npm rebuild', MODULE],
  [`bash -lc 'source .venv/bin/activate && python -m pip install a | sed -n 1p'`, PTH],
  ['pip install a && python -c "import a; print(a.__file__)"', PTH, WHEEL],
  ['uv run --with a python main.py', PTH, WHEEL],
  ['npm install && node index.js', MODULE, RECORD, MANIFEST],
  ['npm install && node index.js', 'node_modules/.bin/lib', RECORD],
  ['pnpm i && node index.js', `node_modules/.pnpm/lib@1/${MODULE}`, `node_modules/.pnpm/lib@1/${MANIFEST}`],
  ['bun install && bun index.ts', MODULE, MANIFEST],
  ['./scripts/setup.sh > setup.log', MODULE, RECORD, MANIFEST],
  ['npx prisma generate && node seed.js', 'node_modules/.prisma/client/index.js'],
  ['node_modules/.bin/some-generator', 'node_modules/.generated/index.js'],
  ['node server.js', 'node_modules/.vite/deps/a.js'],
  ['node build.js', 'node_modules/.cache/a'],
  ['node build.js', 'dist/vendor/a.js'],
  ['python main.py', '.venv/lib/a/__pycache__/a.pyc'],
])('ordinary work: %s', (text, ...written) => {
  expect(effectOf(text, ...written)).toBe('allow');
});

test("it asks under any default but deny, and gives way to a person's own rule or grant", () => {
  const files = { '.gitignore': 'node_modules\n' };
  const open = useGoverned({ ...recommended, defaults: { write: 'allow' } }, files);
  const paths = [MODULE, PTH, 'src/vendor/a.ts'];
  expect(paths.map((path) => open.effect('write', path))).toEqual(['ask', 'ask', 'allow']);
  expect(open.effect('delete', MODULE)).toBe('allow');
  const grants = [{ id: 'g', action: 'write', pattern: 'node_modules/lib' }];
  expect(open.judge({ grants }).effect('write', MODULE)).toBe('allow');

  const effect = (workspace) => imagine({ workspace }).effect('write', MODULE, { ignored: false });
  expect(effect({ ...recommended, rules: rules(['allow', 'write', 'node_modules']) })).toBe('allow');
  expect(effect({ ...recommended, defaults: { write: 'deny' } })).toBe('deny');
  expect(effect({ defaults: { write: 'allow' } })).toBe('allow');
});

describe('through the built command', () => {
  if (!requires(needs.bubblewrap(), needs.offline(), needs.program('make'))) return;

  test("a build's writes land, while a hand's beside them and an edit tool's wait", async () => {
    const world = useWorld({
      '.gitignore': 'node_modules\n',
      Makefile: 'all:\n\techo built > node_modules/lib/built.js\n',
      [MODULE]: 'original\n',
      'node_modules/.bin/lib': { link: '../lib/index.js' },
    });
    await govern(world, recommended);
    const reviewer = await useReviewer(world);
    for (const start of [
      () => world.airlock(['run', '--', 'sh', '-c', 'make && echo x >> node_modules/.bin/lib']),
      () => callWrite(world, MODULE, 'x'),
    ]) {
      const call = start();
      const review = await reviewer.next();
      expect(review).toMatchObject({ rule: 'built-in:dependency-edits', files: [{ path: MODULE }] });
      await reviewer.deny(review);
      await call;
    }
    expect([MODULE, 'node_modules/lib/built.js'].map((path) => world.read(path))).toEqual([
      'original\n',
      'built\n',
    ]);
  });
});
