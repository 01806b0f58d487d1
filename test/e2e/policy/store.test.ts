import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { PolicyStore } from '../../../server/config/policy-store';
import { POLICY_FILE, policyText, recommended, rules, useGoverned } from '../../support/judging';

const allowing = (path, more?) => ({ ...recommended, rules: rules(['allow', 'write', path]), ...more });
const USER_FILE = '../state/policy.yaml';

test('with no policy the preset answers, and the workspace is not governed', () => {
  const { status, effect } = useGoverned();
  expect(status()).toMatchObject({ governed: false, files: [], errors: [], untrusted: null });
  expect([effect('read', 'a'), effect('read', '.env')]).toEqual(['allow', 'deny']);
});

test('a policy saved as policy.yml is an error, not silence', () => {
  const { status, effect } = useGoverned(undefined, { '.airlock/policy.yml': policyText(recommended) });
  expect(status().errors).toMatchObject([{ message: expect.stringContaining('rename') }]);
  expect(effect('read', 'a')).toBe('deny');
});

describe('extends', () => {
  test("a file's settings replace those that it extends, and disable reaches only those", () => {
    const { judge, effect } = useGoverned(
      { extends: ['../team/base.yaml'], disable: ['env-files', 'r0'], defaults: { write: 'allow' } },
      {
        'team/base.yaml': `version: 1\nextends: airlock:recommended\nrules:\n  - { name: ci, effect: ask, write: ci }`,
        [USER_FILE]: policyText({ rules: rules(['deny', 'write', '**/*.gen.ts']) }),
      },
    );
    expect([effect('read', '.env'), effect('write', 'a'), effect('write', 'a.gen.ts')]).toEqual([
      'allow',
      'allow',
      'deny',
    ]);
    expect(judge().verdict('write', 'ci').source).toBe('team/base.yaml:4');
    expect(judge().verdict('write', 'team/base.yaml').risk).toBe('critical');
  });

  test("except takes patterns out of an inherited rule, and out of no other layer's", () => {
    const policy = { ...recommended, except: { 'env-files': ['.env', 'test'], sudo: 'sudo -l' } };
    const { effect } = useGoverned(policy);
    expect(['.env', 'test/.env', 'app/.env', 'test/a.key'].map((path) => effect('read', path))).toEqual([
      'allow',
      'allow',
      'deny',
      'deny',
    ]);
    expect([effect('run', 'sudo -l'), effect('run', 'sudo id')]).toEqual(['allow', 'ask']);
    expect(useGoverned(policy, { [USER_FILE]: policyText(recommended) }).effect('read', '.env')).toBe('deny');
  });

  test.each([
    [{ extends: 'policy.yaml' }, 'extends-cycle'],
    [{ extends: 'missing.yaml' }, 'unreadable-file'],
    [{ extends: '/dev/zero' }, 'unreadable-file'],
    [{ extends: 'airlock:recomended' }, 'unreadable-file'],
    [{ disable: 'built-in:git-hooks' }, 'built-in-rule'],
    [{ except: { 'built-in:git-hooks': '.husky' } }, 'built-in-rule'],
    [{ extends: 'airlock:recommended', except: { 'env-files': '../.env' } }, 'invalid-pattern'],
  ])('%j is an error', (policy, code) => {
    expect(useGoverned(undefined, { [POLICY_FILE]: policyText(policy) }).status().errors).toMatchObject([
      { code },
    ]);
  });
});

describe('trust', () => {
  test('a policy that came with a clone only restricts', () => {
    const policy = {
      defaults: { write: 'allow' },
      sandbox: { env: 'TOKEN' },
      rules: rules(
        ['deny', 'read', 'hr'],
        ['ask', 'read', '~/notes'],
        ['ask', 'run', 'make', { host: true }],
      ),
    };
    const { judge, effect, status, trust } = useGoverned(undefined, { [POLICY_FILE]: policyText(policy) });
    const effects = () => [effect('write', 'a'), effect('read', 'hr'), effect('read', '~/notes')];
    expect(effects()).toEqual(['ask', 'deny', 'deny']);
    expect(judge().command('make', '.')).toMatchObject({ effect: 'ask', host: false });
    expect(judge().plan().env).toEqual([]);
    const summary = status().untrusted.loosens.join('\n');
    for (const part of [
      'Writing files that no rule names no longer asks',
      '~/notes',
      'outside the sandbox',
      'TOKEN',
      'could now write `.env`',
    ]) {
      expect(summary).toContain(part);
    }

    trust();
    expect(effects()).toEqual(['allow', 'deny', 'ask']);
    expect(status().untrusted).toBeNull();
  });

  test('it covers extended files, and only the content that was shown', () => {
    const base = (path) => ({ 'base.yaml': policyText(allowing(path)) });
    const { world, store, workspace, effect, status } = useGoverned({ extends: '../base.yaml' }, base('a'));
    world.write(base('b'));
    expect([effect('write', 'a'), effect('write', 'b')]).toEqual(['allow', 'ask']);
    const { digest } = status().untrusted;
    world.write(base('c'));
    expect(() => store.trust(workspace, digest)).toThrow('changed since it was shown');
  });

  test('other line endings are the same content', () => {
    const { world, status, trust } = useGoverned(undefined, { [POLICY_FILE]: 'version: 1\n' });
    trust();
    world.write({ [POLICY_FILE]: '\uFEFFversion: 1\r\n' });
    expect(status().untrusted).toBeNull();
  });

  test("a person's save carries trust over, even by way of a mistake, but not from an untrusted version", () => {
    const { world, store, workspace, effect } = useGoverned(allowing('a'));
    const save = (after) => {
      const before = world.read(POLICY_FILE);
      world.write({ [POLICY_FILE]: after });
      store.saved(workspace, world.path(POLICY_FILE), before, after);
    };
    save('rules: [');
    save(policyText(allowing('b')));
    expect(effect('write', 'b')).toBe('allow');

    world.write({ 'other.yaml': policyText(allowing('c')) });
    save(policyText({ extends: '../other.yaml' }));
    expect(effect('write', 'c')).toBe('ask');
    save(policyText(allowing('d')));
    expect([effect('write', 'b'), effect('write', 'd')]).toEqual(['allow', 'ask']);
  });

  test('a deleted policy stays in force until its removal is trusted', () => {
    const { world, status, restarted, trust } = useGoverned({ rules: rules(['deny', 'read', 'hr']) });
    rmSync(world.path('.airlock'), { recursive: true });
    expect(restarted().effect('read', 'hr')).toBe('deny');
    expect(status()).toMatchObject({
      governed: true,
      untrusted: { isRemoval: true, loosens: [expect.stringContaining('No policy would govern')] },
    });
    trust();
    expect(status()).toMatchObject({ governed: false, untrusted: null });
  });

  test('worktrees share it, and each anchors the rules at its own root', () => {
    const { world, at } = useGoverned(allowing('lib/**'));
    world.git('add', '-A');
    world.git('commit', '-qm', 'policy');
    world.git('worktree', 'add', '-q', '../wt');
    const { effect, status } = at(world.path('../wt'));
    expect(status().untrusted).toBeNull();
    const paths = ['lib/a.ts', '../work/lib/a.ts', '../work/.git/objects/ab', '../work/.git/hooks/x', '.git'];
    expect(paths.map((path) => effect('write', path))).toEqual(['allow', 'deny', 'allow', 'ask', 'ask']);
  });

  test('a nested workspace does not share it', () => {
    const { world, at } = useGoverned(allowing('**'));
    world.write({ [`sub/${POLICY_FILE}`]: world.read(POLICY_FILE) });
    expect(at(world.path('sub')).effect('write', 'a')).toBe('ask');
  });
});

describe('reload', () => {
  const noPublishing = { defaults: { run: 'allow' }, rules: rules(['deny', 'run', 'npm publish']) };

  test.each([POLICY_FILE, USER_FILE, '../machine.yaml'])(
    'a mistake in %s leaves the last good policy in force',
    (file) => {
      const { world, status, restarted, trust } = useGoverned(undefined, {
        [file]: policyText(noPublishing),
      });
      if (status().untrusted) trust();
      const { hash } = status();
      world.write({ [file]: 'version: 1\nrules: [' });
      expect(status()).toMatchObject({ hash, errors: [{ file: world.path(file), code: 'syntax' }] });
      expect(['npm publish', 'npm test'].map((command) => restarted().effect('run', command))).toEqual([
        'deny',
        'allow',
      ]);
    },
  );

  test.each([POLICY_FILE, USER_FILE])('with no good version of %s, everything is denied', (file) => {
    const { judge } = useGoverned(undefined, { [file]: 'version: 1\nrulez: []' });
    const denied = { effect: 'deny', grantable: false, reason: expect.stringContaining('policy.yaml:2') };
    expect(judge().verdict('read', '/usr/bin/env')).toMatchObject(denied);
    expect(judge().verdict('run', 'true')).toMatchObject(denied);
  });

  test('a change applies to the very next access, however quickly it follows', () => {
    const { world, effect } = useGoverned();
    for (const name of ['a', 'b', 'c']) {
      world.write({ [USER_FILE]: policyText({ rules: rules(['allow', 'write', name]) }) });
      expect(effect('write', name)).toBe('allow');
    }
  });

  test('a watcher hears of a new policy, an edit, and trust that another process gave', async () => {
    const { world, store, workspace, status, restarted } = useGoverned();
    const listener = vi.fn(() => status());
    store.watch(workspace, listener);
    const expectNews = () =>
      expect.poll(() => listener.mock.results.at(-1)?.value).toEqual(restarted().status());
    for (const path of ['a', 'b']) {
      world.write({ [POLICY_FILE]: policyText(allowing(path)) });
      await expectNews();
    }
    restarted().trust();
    await expectNews();
  });

  test('a read-only store writes nothing', () => {
    const { world, workspace } = useGoverned(undefined, { [POLICY_FILE]: policyText(allowing('a')) });
    expect(new PolicyStore(world.folders, { readOnly: true }).get(workspace).status.governed).toBe(true);
    expect(readdirSync(world.airlockHome)).toEqual([]);
  });
});

describe('the machine around a policy', () => {
  test('hooks are guarded wherever core.hooksPath puts them', () => {
    const { world, effect } = useGoverned(allowing('**'));
    expect(effect('write', 'tools/hooks/pre-commit')).toBe('allow');
    world.git('config', 'core.hooksPath', 'tools/hooks');
    expect(effect('write', 'tools/hooks/pre-commit')).toBe('ask');
  });

  test('links in a pattern are resolved outside the workspace only', () => {
    const { effect } = useGoverned(
      { rules: rules(['allow', 'read', ['~/link/**', '~/way-in/out']], ['ask', 'read', 'out']) },
      {
        '~/real/a': '',
        '~/other/a': '',
        '~/link': { link: 'real' },
        '~/way-in': { link: '../work' },
        out: { link: '../home/other' },
      },
    );
    expect(['~/link/a', '~/real/a', 'out/a'].map((path) => effect('read', path))).toEqual([
      'allow',
      'allow',
      'deny',
    ]);
  });
});
