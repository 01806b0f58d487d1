import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { RECOMMENDED } from '../../../policy-schema/presets';
import { toJsonSchema } from '../../../policy-schema/schema';
import { Diagnostics } from '../../../server/language/diagnostics';
import { Manual } from '../../../server/language/manual';
import { toSarif } from '../../../server/language/sarif';
import { LINTS } from '../../../server/policy/lints/table';
import { presetNamed } from '../../../server/policy/reading/layer';
import { DEPENDENCY_FOLDERS, VENDOR_FOLDER } from '../../../server/protocol/dependency-folders';
import { imaginedPage, withRules } from '../../support/language/authoring';
import { projectRoot } from '../../support/machine';

const read = (path) => readFileSync(join(projectRoot, path), 'utf8');
const manual = new Manual(join(projectRoot, 'docs'));

function lineAt(uri) {
  const url = new URL(uri);
  return readFileSync(fileURLToPath(url), 'utf8').split('\n')[Number(url.hash.slice('#L'.length)) - 1];
}

describe('the table of lints', () => {
  test('is what the manual lists: the same codes and severities, under the same headings', () => {
    const sections = read('docs/findings.md').split('\n## ').slice(1);
    const rows = sections.flatMap((section) =>
      [...section.matchAll(/^\| `([a-z-]+)`[ †]*\| (\w+)/gm)].map(([, code, severity]) => ({
        code,
        severity,
        manual: section.split('\n')[0],
      })),
    );
    expect(rows).toEqual(LINTS.map(({ code, severity, manual }) => ({ code, severity, manual })));
    expect(new Set(rows.map(({ code }) => code)).size).toBe(rows.length);
  });

  test('links each code to its own row', () => {
    for (const { code } of LINTS) expect(lineAt(manual.placeOf(code).uri)).toContain(`| \`${code}\``);
  });

  test('gives the link to the editor and to SARIF', async () => {
    const page = imaginedPage(withRules('effect: deny, run: "git push:*"'));
    const [action] = await new Diagnostics(null, null, manual).quickFixes(page, {
      start: { line: 0 },
      end: { line: 9 },
    });
    const { href } = action.diagnostics[0].codeDescription;
    expect(lineAt(href)).toContain('`colon-star`');
    expect(toSarif(page.yaml.findings, '/imagined/work', manual).runs[0].tool.driver.rules).toEqual([
      {
        id: 'colon-star',
        helpUri: href,
        shortDescription: { text: expect.stringContaining('only a colon') },
      },
    ]);
  });

  test('gives no link where the manual is not installed', () => {
    expect(new Manual('/imagined/nowhere').placeOf('syntax')).toBeUndefined();
  });
});

test('the reference names every key of a policy and of a scope', () => {
  const keysOf = (node) =>
    node && typeof node === 'object'
      ? [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysOf)]
      : [];
  const prose = read('docs/policy.md').replace(/```[^]*?```/g, '');
  const named = prose.match(/`[^`]+`/g).flatMap((code) => code.match(/\w+/g) ?? []);
  const keys = keysOf(toJsonSchema());
  expect(keys).toContain('processes');
  expect(keys.filter((key) => !named.includes(key))).toEqual([]);
});

describe('the list of dependency folders', () => {
  const ruleNamed = (name) => presetNamed(RECOMMENDED).spec.rules.find((rule) => rule.name === name);

  test.each(['env-files', 'private-keys', 'credential-stores'])(
    "is an exception of the preset's %s",
    (name) => {
      expect(ruleNamed(name).except).toContain(`**/{${DEPENDENCY_FOLDERS.join()}}`);
    },
  );

  test("opens the preset's build-output", () => {
    expect(ruleNamed('build-output').write[0]).toBe(
      `**/{${DEPENDENCY_FOLDERS.join()},${VENDOR_FOLDER},.gradle,*.egg-info}`,
    );
  });

  test('is the one in the manual', () => {
    const names = DEPENDENCY_FOLDERS.map((name) => `\`${name}\``).join(', ');
    expect(read('docs/policy.md')).toContain(
      `These are ${names}, and \`${VENDOR_FOLDER}\` where git ignores it.`,
    );
  });
});
