import { readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { alias, define } from './scripts/lib/bundle-options.mjs';

const textFiles = {
  name: 'text-files',
  enforce: 'pre',
  load: (id) =>
    /\.(yaml|sh|py|inline\.cjs)$/.test(id)
      ? `export default ${JSON.stringify(readFileSync(id, 'utf8'))}`
      : null,
};
const project = (name, test) => ({ extends: true, test: { name, ...test } });
const slow = { testTimeout: 120_000, hookTimeout: 180_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  plugins: [textFiles],
  resolve: { alias },
  define,
  test: {
    // One more than the cores of a small machine, since many tests wait for a clock.
    maxWorkers: 3,
    // Tests set agents up in a throwaway home, and these would lead to the user's own settings.
    env: {
      CLAUDE_CONFIG_DIR: '',
      CODEX_HOME: '',
      COPILOT_HOME: '',
      GEMINI_CLI_HOME: '',
      XDG_CONFIG_HOME: '',
    },
    server: { deps: { inline: [/@secretlint/] } },
    projects: [
      project('unit', {
        include: ['test/**/*.test.ts'],
        exclude: ['test/e2e/**', 'test/editor/**', '**/node_modules/**'],
        testTimeout: 30_000,
        isolate: false,
        expect: { poll: { timeout: 15_000 } },
      }),
      project('e2e', { include: ['test/e2e/**/*.test.ts'], ...slow }),
      // A real editor drops the odd click or key while it redraws.
      project('editor', { include: ['test/editor/**/*.test.ts'], fileParallelism: false, retry: 1, ...slow }),
      project('bench', {
        include: ['test/bench/**/*.bench.ts'],
        fileParallelism: false,
        ...slow,
        testTimeout: 900_000,
      }),
    ],
  },
});
