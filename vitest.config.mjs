import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { alias, define } from './scripts/lib/bundle-options.mjs';

const root = import.meta.dirname;

const textFiles = {
  name: 'text-files',
  enforce: 'pre',
  load: (id) =>
    /\.(yaml|sh|py|inline\.[cm]js)$/.test(id)
      ? `export default ${JSON.stringify(readFileSync(id, 'utf8'))}`
      : null,
};

/** Airlock looks for its other programs beside its own bundle, so its source must look in `dist` too. */
const asIfBundled = {
  name: 'as-if-bundled',
  enforce: 'pre',
  transform: (code, id) =>
    id.startsWith(join(root, 'server')) && code.includes('__dirname')
      ? { code: code.replaceAll('__dirname', JSON.stringify(join(root, 'dist'))), map: null }
      : null,
};

/** The daemon trades speed for a small heap, which in a test's process would last for every later test. */
const untunedHeap = {
  name: 'untuned-heap',
  enforce: 'pre',
  transform: (code, id) =>
    id === join(root, 'server/support/heap.ts')
      ? { code: code.replaceAll('setFlagsFromString(', 'void ('), map: null }
      : null,
};

/** These lie beside their module's quick tests, but start git hundreds of times or fill a disk with files. */
const SLOW_MODULE_TESTS = [
  'test/server/workspace/{git-*,others-git-work,workspace,undo,changes-by-others,long-landings}.test.ts',
  'test/server/workspace/{history/history,checkpoint/checkpoint,checkpoint/stampers}.test.ts',
  'test/server/sessions/sessions.test.ts',
  'test/server/**/*.fuzz.test.ts',
];

/** These end as another user, with no way back, so no other file can have their process after them. */
const USER_CHANGING_TESTS = readdirSync(join(root, 'test/e2e'), { recursive: true })
  .map((name) => join('test/e2e', name))
  .filter((path) => path.endsWith('.test.ts'))
  .filter((path) => readFileSync(join(root, path), 'utf8').includes('describeForEachUser'));

/** A worker keeps its loaded modules only while its next file is of the same project, so each runs in one stretch. */
const PROJECT_ORDER = ['editor', 'each-user', 'e2e', 'unit'];
/** Within a project, a file that takes a minute must not be the last to start. */
const LONG_FILES =
  /editor\/window|setup\/install|e2e\/faults\/|e2e\/(agents|drafts)\/|ordinary-work|gate\/admit/;

class LongestFirst extends BaseSequencer {
  async sort(files) {
    const place = ({ project }) => PROJECT_ORDER.indexOf(project.name);
    const isLong = ({ moduleId }) => Number(LONG_FILES.test(moduleId));
    const sorted = await super.sort(files);
    return sorted.toSorted((one, other) => place(one) - place(other) || isLong(other) - isLong(one));
  }
}

/** Many end-to-end tests wait for a clock. Unit tests do not, and each further worker loads the source again. */
const SPARE_WORKERS = process.env.npm_lifecycle_event === 'test:unit' ? 0 : 1;

const project = (name, test) => ({ extends: true, test: { name, ...test } });
/** These only end a test that hangs, so they are several times what the slowest takes on two busy cores. */
const slow = { testTimeout: 300_000, hookTimeout: 300_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  plugins: [textFiles, asIfBundled, untunedHeap],
  resolve: { alias },
  define,
  test: {
    maxWorkers: Math.min(availableParallelism() + SPARE_WORKERS, 8),
    isolate: false,
    // Compiling the source takes longer than many of its tests, so it is kept from one run to the next.
    experimental: { fsModuleCache: true },
    restoreMocks: true,
    unstubEnvs: true,
    sequence: { sequencer: LongestFirst },
    // Tests set agents up in a throwaway home, and these would lead to the user's own settings.
    env: {
      CLAUDE_CONFIG_DIR: '',
      CODEX_HOME: '',
      COPILOT_HOME: '',
      GEMINI_CLI_HOME: '',
      PI_CODING_AGENT_DIR: '',
      OPENCODE_PURE: '',
      XDG_CONFIG_HOME: '',
    },
    server: { deps: { inline: [/@secretlint/] } },
    projects: [
      project('unit', {
        include: ['test/**/*.test.ts'],
        exclude: ['test/{e2e,editor}/**', '**/node_modules/**', ...SLOW_MODULE_TESTS],
        testTimeout: 90_000,
        expect: { poll: { timeout: 15_000 } },
      }),
      project('e2e', {
        include: ['test/e2e/**/*.test.ts', ...SLOW_MODULE_TESTS],
        exclude: USER_CHANGING_TESTS,
        ...slow,
      }),
      project('each-user', { include: USER_CHANGING_TESTS, isolate: true, ...slow }),
      project('editor', { include: ['test/editor/**/*.test.ts'], ...slow }),
      project('twin', {
        include: ['test/twin/**/*.twin.ts'],
        globalSetup: 'test/twin/harness/table.ts',
        testTimeout: 600_000,
        hookTimeout: 60_000,
      }),
      project('platform', {
        include: ['test/platforms/**/*.platform.ts'],
        isolate: true,
        fileParallelism: false,
        testTimeout: 600_000,
        hookTimeout: 600_000,
        expect: { poll: { timeout: 60_000 } },
      }),
      project('bench', {
        include: ['test/bench/**/*.bench.ts'],
        isolate: true,
        fileParallelism: false,
        ...slow,
        testTimeout: 900_000,
        // Deleting what a benchmark has made can take longer than making it.
        hookTimeout: 900_000,
      }),
    ],
  },
});
