import { expect, it } from 'vitest';
import { applyEdits } from '../../../server/language/editing/edits';
import { readYamlFile } from '../../../server/policy/reading/read-yaml';
import { addToList } from '../../../server/policy/yaml/add-to-list';

it.each([
  ['#\nversion: 1', '#\nversion: 1\nsandbox: { env: [NEW] }'],
  [
    'version: 1\nextends: a # why\n\nrules:\n',
    'version: 1\nextends: a # why\nsandbox: { env: [NEW] }\n\nrules:\n',
  ],
  ['extends:\n  - a\nversion: 1\n', 'extends:\n  - a\nsandbox: { env: [NEW] }\nversion: 1\n'],
  ['{"version": 1}', '{ sandbox: { env: [NEW] },"version": 1}'],
  ['sandbox:\n  # env: OLD\n', 'sandbox: { env: [NEW] }\n  # env: OLD\n'],
  ['sandbox: {}\n', 'sandbox: { env: [NEW] }\n'],
  ['sandbox:\n  ports: 80\n', 'sandbox:\n  env: [NEW]\n  ports: 80\n'],
  ['sandbox:\n  env: OLD # why\n', 'sandbox:\n  env: [NEW, OLD] # why\n'],
  ['sandbox:\n  env: []\n', 'sandbox:\n  env: [NEW]\n'],
  ['sandbox:\n  env:\n    - OLD\n', 'sandbox:\n  env:\n    - NEW\n    - OLD\n'],
])('adds to the list in %j, however the file was saved', (before, after) => {
  const edits = addToList(readYamlFile('policy.yaml', before), ['sandbox', 'env'], 'NEW');
  expect(applyEdits(before, edits)).toBe(after);
  const fromWindows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(applyEdits(fromWindows(before), edits)).toBe(fromWindows(after));
});
