import { readdirSync, readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';
import { agents } from '../../../server/agents';
import { imagine } from '../../support/judging';

const root = join(import.meta.dirname, '..', '..', '..');
const names = agents.map(({ name }) => name);

/** The list itself, and the policy's data: which of an agent's tools are harmless, and which files are its settings. */
const MAY_NAME_AGENTS = [
  'server/agents/index.ts',
  'policy-schema/recommended.yaml',
  'policy-schema/agent-settings.ts',
];
/** Some names are ordinary words as well, or parts of them, so only these spellings mean the agent. */
const SPELLINGS = {
  pi: /\bpi\b|\bPI_/,
  cursor: /(?<![\w.])\.cursor['"/,}]|'cursor'|CURSOR_|\bCursor(?:'s| \(| is | has | may )/,
  vscode: /(?<!from |import |require\()'vscode'/,
};
/** The extension is part of VS Code, and the macOS sandbox library has a folder of its own with this name. */
const UNRELATED = [
  [/^extension\//, /'vscode'/g],
  [/^server\/sandbox\/macos\//, /\/tmp\/claude/g],
] as const;

const spellingOf = ({ name, program = name }): RegExp => SPELLINGS[name] ?? new RegExp(program, 'i');

test('every agent is one folder that bears its name', () => {
  const folders = readdirSync(join(root, 'server', 'agents'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'common')
    .map(({ name }) => name);
  expect(names.toSorted()).toEqual(folders.toSorted());
});

test("no code outside the agents' folders names an agent", () => {
  const files = ['server', 'extension', 'policy-schema']
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && entry.name !== 'README.md')
    .map((entry) => relative(root, join(entry.parentPath, entry.name)).replaceAll(sep, '/'))
    .filter((file) => !MAY_NAME_AGENTS.includes(file))
    .filter((file) => !names.some((name) => file.startsWith(`server/agents/${name}/`)));
  const spellings = agents.map(spellingOf);
  const mentions = files.flatMap((file) =>
    UNRELATED.filter(([where]) => where.test(file))
      .reduce((text, [, words]) => text.replace(words, ''), readFileSync(join(root, file), 'utf8'))
      .split('\n')
      .flatMap((line, at) => (spellings.some((one) => one.test(line)) ? [`${file}:${at + 1}: ${line}`] : [])),
  );
  expect(mentions).toEqual([]);
});

test("a change to an agent's settings in a workspace asks, whatever the policy allows", () => {
  const judge = imagine({ user: { defaults: { write: 'allow' } } });
  const [workspace, home] = ['/imagined/work', '/imagined/home'];
  const folders = { home, config: home, state: home, machinePolicy: '' };
  const paths = agents
    .flatMap((agent) => agent.serverSettings(folders, workspace))
    .map(({ path }) => path)
    .filter((path) => path.startsWith(workspace));
  expect(paths.length).toBeGreaterThan(0);
  expect(paths.filter((path) => judge.effect('write', path) !== 'ask')).toEqual([]);
  expect(judge.effect('write', `${workspace}/other.json`)).toBe('allow');
});
