import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadLayer } from '../../../server/policy/reading/layer';
import { describeLoosening } from '../../../server/policy/trust/loosens';
import { restrictionsOf } from '../../../server/policy/trust/restrictions';
import { STRICTNESS } from '../../../server/protocol/decision';
import { runInThisProcess } from '../../support/in-process';
import { imagine, POLICY_FILE, policyText, recommended, rules, useGoverned } from '../../support/judging';
import { useWorld } from '../../support/world';

runInThisProcess();

const USER_FILE = '../state/policy.yaml';
const preset = (more) => ({ ...recommended, ...more });
const LOOSE = preset({ defaults: { write: 'allow' } });
const STRICT = preset({ defaults: { write: 'ask' } });
const noHr = (more?) => preset({ rules: rules(['deny', 'read', 'hr', more]) });

function usePolicy(policy, files?) {
  const governed = useGoverned(policy, files);
  const pull = (next) => governed.world.write({ [POLICY_FILE]: policyText(next) });
  return { ...governed, pull };
}

describe('the version last trusted', () => {
  test('comes back through `init` once it was deleted, which `doctor` advises', async () => {
    const text = policyText(noHr());
    const world = useWorld({ [POLICY_FILE]: text });
    await world.airlock(['policy', 'trust', '--yes']);
    world.git('clean', '-fdq');
    expect((await world.airlock(['doctor'])).stdout).toMatch(/has been deleted[^]*`airlock init`/);
    expect(await world.airlock(['init', '--yes'])).toMatchObject({ status: 0 });
    expect(world.read(POLICY_FILE)).toBe(text);
    expect((await world.airlock(['doctor'])).stdout).not.toMatch(/deleted|not trusted/);
  });

  test('a checkout that brings back a looser, once trusted text waits, and the person is told', async () => {
    const world = useWorld();
    for (const policy of [LOOSE, STRICT]) {
      world.write({ [POLICY_FILE]: policyText(policy) });
      expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
      world.git('add', '-A');
      world.git('commit', '-qm', 'policy');
    }
    world.git('checkout', '-q', 'HEAD~');
    expect(await world.airlock(['check', 'write', 'a'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('airlock policy trust'),
    });
    expect(await world.airlockJson(['policy', 'trust', '--yes'])).toEqual([
      expect.objectContaining({
        trusted: true,
        loosens: ['Writing files that no rule names no longer asks.'],
      }),
    ]);
    expect(await world.airlock(['check', 'write', 'a'])).toMatchObject({ status: 0 });
  });

  test.each([
    ['a default', LOOSE, STRICT],
    ['a deny rule', recommended, noHr()],
    ['an ask rule', recommended, preset({ rules: rules(['ask', 'run', 'make']) })],
    ['one more denied path', noHr(), noHr({ read: ['hr', 'pay'] })],
    ['an exception', noHr({ except: 'hr/open' }), noHr()],
    ['an ask that becomes a deny', noHr({ effect: 'ask' }), noHr()],
    ['an allow rule', preset({ rules: rules(['allow', 'write', 'a']) }), recommended],
    ['disable', preset({ disable: 'env-files' }), recommended],
    ['except', preset({ except: { 'env-files': '.env' } }), recommended],
    ['extends', { defaults: { read: 'allow' } }, { defaults: { read: 'allow' }, extends: '../team.yaml' }],
    ['a variable', preset({ sandbox: { env: 'TOKEN' } }), recommended],
    ['a port', preset({ sandbox: { ports: 3000 } }), recommended],
    ['a limit', recommended, preset({ sandbox: { limits: { time: '30m' } } })],
    ['a level', recommended, preset({ sandbox: { require: 'staged' } })],
    ['a timeout', recommended, preset({ review: { timeout: '1m' } })],
  ])('%s: tightening is in force at once, and going back waits, across restarts', (_, loose, strict) => {
    const team = { 'team.yaml': policyText({ rules: rules(['deny', 'read', 'hr']) }) };
    const { pull, status, restarted, store } = usePolicy(loose, team);
    pull(strict);
    expect(status().untrusted).toBeNull();
    pull(loose);
    const { workspace } = restarted();
    const { loosens, alsoChanges } = store.waiting(workspace).effects;
    expect(restarted().status().untrusted.loosens).toEqual(loosens);
    expect([...loosens, ...alsoChanges.filter((text) => text.includes('waits longer'))]).not.toEqual([]);
  });

  test('of a version that does both, the stricter part holds while the rest waits', () => {
    const allowances = rules(['allow', 'net', 'example.com'], ['allow', 'net', ['a.test', 'b.test']]);
    const { pull, effect, judge } = usePolicy({ ...LOOSE, rules: allowances, sandbox: { env: 'OLD' } });
    pull({ ...STRICT, rules: [{ ...allowances[1], net: 'a.test' }], sandbox: { env: 'NEW' } });
    const hosts = ['example.com', 'a.test', 'b.test'].map((host) => effect('net', `${host}:443`));
    expect([effect('write', 'a'), ...hosts]).toEqual(['ask', 'ask', 'allow', 'ask']);
    expect(judge().plan().env).toEqual([]);
  });

  test('a visit to an older, stricter branch costs no second trust', () => {
    const { pull, trust, effect } = usePolicy(STRICT);
    pull(LOOSE);
    trust();
    pull(STRICT);
    expect(effect('write', 'a')).toBe('ask');
    pull(LOOSE);
    expect(effect('write', 'a')).toBe('allow');
  });

  test('a worktree follows it, unless a person trusted another version there', () => {
    const { world, at, pull, effect } = usePolicy(LOOSE);
    world.git('add', '-A');
    world.git('commit', '-qm', 'policy');
    world.git('worktree', 'add', '-q', '../wt');
    const other = at(world.path('../wt'));
    expect(other.effect('write', 'a')).toBe('allow');
    pull(STRICT);
    expect([effect('write', 'a'), other.effect('write', 'a')]).toEqual(['ask', 'ask']);
    other.trust();
    expect([effect('write', 'a'), other.effect('write', 'a')]).toEqual(['ask', 'allow']);
  });

  test.each([
    ['deleted', (world) => rmSync(world.path('team.yaml'))],
    ['emptied', (world) => world.write({ 'team.yaml': '' })],
    ['left without rules', (world) => world.write({ 'team.yaml': 'version: 1' })],
  ])('an extended file that is %s goes on denying', (_, spoil) => {
    const { world, restarted } = usePolicy({ extends: '../team.yaml' }, { 'team.yaml': policyText(noHr()) });
    spoil(world);
    expect(['hr', 'a'].map((path) => restarted().effect('read', path))).toEqual(['deny', 'allow']);
  });

  test('a version that is said to loosen nothing decides nothing more loosely', () => {
    const effect = fc.constantFrom('allow', 'ask', 'deny');
    const paths = fc.subarray(['a', 'a/b', '**/b', '~/n', 'node_modules'], { minLength: 1 });
    const rule = fc
      .tuple(effect, fc.constantFrom('read', 'write', 'delete'), paths, fc.subarray(['a/b']))
      .map(([one, action, patterns, except]) => [one, action, patterns, { except }]);
    const defaults = fc.record({ read: effect, write: effect, delete: effect }, { requiredKeys: [] });
    const changed = (before, after) => fc.constantFrom(before, before, after);
    const versions = fc
      .tuple(defaults, defaults, fc.array(rule, { maxLength: 3 }), fc.array(rule, { maxLength: 1 }))
      .chain(([first, second, old, added]) =>
        fc.tuple(changed(first, second), fc.subarray(old)).map(([next, kept]) => [
          { defaults: first, rules: rules(...old) },
          { defaults: next, rules: rules(...kept, ...added) },
        ]),
      );
    const layerOf = (policy) => loadLayer('/p.yaml', 'user', '/', () => policyText(policy));
    const holds = ([before, after], ownDefaults) => {
      const user = { defaults: ownDefaults };
      fc.pre(describeLoosening(layerOf(before), layerOf(after), layerOf(user)).length === 0);
      const [old, next] = [before, after].map((workspace) => imagine({ user, workspace }));
      for (const action of ['read', 'write', 'delete'])
        for (const path of ['a/x', 'a/b', 'c/b', 'c', '~/n', '~/b'])
          expect(STRICTNESS[next.effect(action, path)]).toBeGreaterThanOrEqual(
            STRICTNESS[old.effect(action, path)],
          );
    };
    fc.assert(fc.property(versions, defaults, holds), { seed: 13, numRuns: 60 });
  });
});

describe.each([POLICY_FILE, USER_FILE])('Auto Save of %s', (file) => {
  const typed = (allowed, denied) =>
    preset({ rules: rules(['allow', 'write', allowed], ['deny', 'read', denied]) });

  function useTyping() {
    const start = typed('docs', ['hr', 'pay']);
    const governed =
      file === POLICY_FILE ? useGoverned(start) : useGoverned(undefined, { [file]: policyText(start) });
    const { world, store, workspace, restarted } = governed;
    function save(policy, isDeliberate) {
      const [before, after] = [world.read(file), policyText(policy)];
      if (!isDeliberate) store.willAutoSave(workspace, world.path(file));
      world.write({ [file]: after });
      // An agent's call can come between the write and the editor's word of it.
      const meanwhile = governed.effect('write', 'src/a.ts');
      store.saved(workspace, world.path(file), before, after, isDeliberate);
      return meanwhile;
    }
    const effects = () =>
      [
        ['write', 'src/a.ts'],
        ['write', 'a.md'],
        ['read', 'pay'],
      ].map(([action, path]) => restarted().effect(action, path));
    return { ...governed, save, effects };
  }

  test('a half-typed allowance and a half-deleted denial wait for a deliberate save', () => {
    const { save, effects, status } = useTyping();
    expect(save(typed('**', ['hr', 'pa']), false)).toBe('ask');
    expect(effects()).toEqual(['ask', 'ask', 'deny']);
    save(typed('**/*.md', 'hr'), false);
    expect(effects()).toEqual(['ask', 'ask', 'deny']);
    expect(status().untrusted).not.toBeNull();
    save(typed('**/*.md', 'hr'), true);
    expect(effects()).toEqual(['ask', 'allow', 'allow']);
    expect(status().untrusted).toBeNull();
  });

  test('a half-typed denial holds only while it is on disk, and trust confirms the rest', () => {
    const { save, effects, restarted } = useTyping();
    save(typed('docs', ['hr', 'pay', '**']), false);
    expect(effects()).toEqual(['deny', 'deny', 'deny']);
    save(typed('*.md', ['hr', 'pay', '**/*.key']), false);
    expect(effects()).toEqual(['ask', 'ask', 'deny']);
    restarted().trust();
    expect(effects()).toEqual(['ask', 'allow', 'deny']);
  });
});

test('saving an old, looser version that a checkout brought back does not trust it', () => {
  const { world, store, workspace, pull, effect } = usePolicy(LOOSE);
  pull(STRICT);
  expect(effect('write', 'a')).toBe('ask');
  const commented = `${policyText(LOOSE)}\n# A comment.`;
  world.write({ [POLICY_FILE]: commented });
  store.saved(workspace, world.path(POLICY_FILE), policyText(LOOSE), commented);
  expect(effect('write', 'a')).toBe('ask');
});

describe("what the user's layer requires", () => {
  const required = { sandbox: { require: 'staged' } };
  const deploy = rules(['allow', 'run', 'deploy', { host: true }]);
  const verdict = (user, command) =>
    imagine({ user, workspace: preset({ rules: deploy }) }).command(command, '.');

  test.each(['deploy', 'gh pr list'])("no workspace's rule runs `%s` on the host", (command) => {
    expect(verdict({}, command)).toMatchObject({ host: true, effect: expect.not.stringMatching('deny') });
    expect(verdict(required, command)).toMatchObject({
      effect: 'deny',
      reason: expect.stringContaining('their own policy'),
    });
  });

  test("the user's own host rules do, those of a preset that they extend included", () => {
    expect(verdict({ ...required, rules: deploy }, 'deploy')).toMatchObject({ effect: 'allow', host: true });
    expect(verdict(preset(required), 'gh pr create')).toMatchObject({ effect: 'ask', host: true });
  });

  test("the preset's `git push` needs no host, so it only asks", () => {
    expect(verdict(required, 'git push')).toMatchObject({ effect: 'ask', host: false });
  });

  test("no workspace's rule reveals what a rule that the user wrote denies", () => {
    const reveal = rules(['allow', 'run', 'make', { reveal: ['.env', 'pay', 'config'] }]);
    const own = preset({ rules: rules(['deny', 'read', ['pay', 'config/keys']]) });
    const files = { [USER_FILE]: policyText(own), 'config/keys': '' };
    const { world, judge } = useGoverned(preset({ rules: reveal }), files);
    expect(judge().command('make', '.').reveal).toEqual([world.path('.env')]);
  });
});

describe('an untrusted rule', () => {
  test('gives nothing by a key that nobody has classed', () => {
    const rule = { name: 'a', effect: 'ask', run: ['make'], source: null, key: 'a', origin: 'file' };
    expect(restrictionsOf([{ ...rule, future: true, private: true }])).toEqual([
      { ...rule, untrusted: true },
    ]);
  });

  test('does not borrow the host from a trusted rule of its name', () => {
    const { pull, judge } = usePolicy(preset({ rules: rules(['ask', 'run', 'deploy', { host: true }]) }));
    pull(preset({ rules: rules(['ask', 'run', 'make']) }));
    expect(judge().command('deploy && make', '.').host).toBe(false);
  });
});

describe('damaged records', () => {
  function damage(world, folders, text) {
    for (const folder of folders.map((name) => join(world.airlockHome, name)))
      for (const name of readdirSync(folder)) writeFileSync(join(folder, name), text);
  }

  test.each(['', '{"dig', 'null', '{"format":1,"digests":7,"good":7}'])('%j trusts nothing new', (text) => {
    for (const folders of [['trust'], ['policies'], ['trust', 'policies']]) {
      const { world, pull, restarted } = usePolicy(STRICT);
      damage(world, folders, text);
      pull(LOOSE);
      expect(restarted().effect('write', 'a')).toBe('ask');
      restarted().trust();
      expect(restarted().effect('write', 'a')).toBe('allow');
    }
  });

  test('with the policy file gone as well, the workspace stays governed', () => {
    const { world, restarted } = usePolicy(STRICT);
    damage(world, ['trust', 'policies'], '');
    rmSync(world.path(POLICY_FILE));
    expect(restarted().status().governed).toBe(true);
  });

  test('doctor gives the fix', async () => {
    const { world } = usePolicy(STRICT);
    damage(world, ['trust', 'policies'], '');
    expect((await world.airlock(['doctor'])).stdout).toContain('airlock policy trust');
  });
});
