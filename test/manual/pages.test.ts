import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { examine } from '../../server/language/findings';
import { checkedScope } from '../../server/sessions/scope-file';
import { imaginedPage, USER_ENTRY } from '../support/language/authoring';
import { projectRoot } from '../support/machine';
import { blocks, codeOf, example, pages, projectFiles, readProjectFile, stepsOf } from '../support/manual';

const manifest = JSON.parse(readProjectFile('package.json'));
const yamlBlocks = blocks.filter(({ language }) => language === 'yaml');

test('every fenced block is covered by a test', () => {
  const tests = projectFiles('test', /\.test\.ts$/)
    .map(readProjectFile)
    .join();
  const run = pages.flatMap(stepsOf).flatMap(({ at, output }) => [at, output?.at]);
  const isCovered = ({ at, language, marks }) =>
    marks.id ? tests.includes(`example('${marks.id}')`) : language === 'yaml' || run.includes(at);
  expect(blocks.filter((block) => !isCovered(block)).map(({ at }) => at)).toEqual([]);
  // A fence that is never closed would hide its block from all of this.
  expect(pages.filter(({ prose }) => /```|~~~/.test(prose)).map(({ path }) => path)).toEqual([]);
});

test.each(yamlBlocks.filter(({ marks }) => !marks.scope))(
  'the policy at $at lints clean, and passes its tests',
  async ({ text, marks }) => {
    const whole = /^version:/m.test(text) ? text : `version: 1\n${text}`;
    const { candidate } = imaginedPage(whole, marks.layer === 'user' ? { entry: USER_ENTRY } : {});
    const { findings, tests } = await examine(candidate);
    expect(findings.map(({ message }) => message)).toEqual([]);
    expect(tests).toHaveLength(parse(text).tests?.length ?? 0);
  },
);

test.each(yamlBlocks.filter(({ marks }) => marks.scope))('the scope at $at is valid', ({ text, at }) => {
  expect(checkedScope(parse(text), at)).toEqual(parse(text));
});

// Neither can be run from here: one opens an editor, and the other runs this test.
test("the README's two commands are those that the editor's tests and CI run", () => {
  const [start, check, ...more] = example('two-commands').match(/^npm \w+/gm)!;
  expect(readProjectFile('test/editor/start.test.ts')).toContain(`'${start}', '/dev/null'`);
  expect(readProjectFile('.ci/run')).toContain(check);
  expect(more).toEqual([]);
});

test("each part in the diagram of a call's way exists", () => {
  const parts = [...example('a-calls-way').matchAll(/\["(\w+(?:\/|\.ts))/g)].map(([, part]) => part);
  const exists = (part) => ['server', 'server/gate'].some((at) => existsSync(join(projectRoot, at, part)));
  expect(parts).toContain('admit.ts');
  expect(parts.filter((part) => !exists(part))).toEqual([]);
});

test('every link within the project leads to a file, and to a heading there', () => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const places = pages.flatMap(({ path, prose }) =>
    [...prose.matchAll(/^#+ (.*)/gm)].map(([, heading]) => `${path}#${slug(heading)}`),
  );
  const links = pages.flatMap(({ path, prose }) =>
    [...prose.matchAll(/\]\((?!https?:)([^ )]+)/g)].map(([, link]) => ({
      path,
      target: link.startsWith('#') ? path + link : join(dirname(path), link),
    })),
  );
  const exists = (target) =>
    target.includes('#') ? places.includes(target) : existsSync(join(projectRoot, target));
  expect(links.filter(({ target }) => !exists(target))).toEqual([]);

  const listed = links.filter(({ path }) => path === 'README.md').map(({ target }) => target);
  expect(projectFiles('docs', /\.md$/).filter((path) => !listed.includes(path))).toEqual([]);
});

test.each(pages)('the editor commands, settings, scripts and sources that $path names exist', (page) => {
  const { commands, configuration } = manifest.contributes;
  const titles = [...page.prose.matchAll(/\*\*Airlock: (.+?)\*\*/g)].map(([, title]) => title);
  const isTitle = (name) => commands.some(({ title }) => title.split(':')[0] === name);
  expect(titles.filter((name) => !isTitle(name))).toEqual([]);

  const isMissing = (code) => {
    if (/^airlock\.[a-z]+[A-Z]\w+$/.test(code)) return !(code in configuration.properties);
    if (/^(server|extension|policy-schema|scripts|test)\/[a-z./-]*(\/|\.\w+)$/.test(code))
      return !existsSync(join(projectRoot, code));
    const script = /^npm run ([\w:]+)$/.exec(code)?.[1];
    return script !== undefined && !(script in manifest.scripts);
  };
  expect(codeOf(page).filter(isMissing)).toEqual([]);
});
