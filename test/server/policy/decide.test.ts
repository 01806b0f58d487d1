import { describe, expect, test } from 'vitest';
import { imagine, recommended, rules } from '../../support/judging';

const open = { read: 'allow', write: 'allow' };
const judging = (defaults, rows, asker?, site?) =>
  imagine({ user: { defaults, rules: rules(...rows) } }, asker, site);
const granted = (action, pattern) => ({ grants: [{ id: 'grant-1', action, pattern }] });

describe('paths', () => {
  test.each([
    ['a/*.ts', 'a/.x.ts', true],
    ['a/*.ts', 'a/b/x.ts', false],
    ['a/*.ts', 'a/new\nline.ts', true],
    ['a/**/b', 'a/b/c', true],
    ['?.md', '😀.md', true],
    ['?.md', 'ab.md', false],
    ['{a,b/{c,d}}/x', 'b/d/x', true],
    ['{{name}}/*', '{{name}}/x', true],
    ['+(a|b)*', '+(a|b)!', true],
    ['[ab]*', 'a', false],
    ['a\\*', 'ab', false],
    ['a\\*', 'a*', true],
    ['**/imagined', 'a', false],
    ['/imagined/work/a', 'a/b', true],
    ['A', 'a', false],
  ])('%j against %j: %s', (pattern, path, matches) => {
    expect(judging(open, [['deny', 'read', pattern]]).effect('read', path)).toBe(matches ? 'deny' : 'allow');
  });

  test('a volume that ignores case is followed', () => {
    const ignoresCase = { inside: true, outside: true };
    const judge = judging(open, [['deny', 'read', ['Private/**', '*.PEM']]], {}, { ignoresCase });
    const paths = ['private/a', 'a.pem', '/Imagined/WORK/PRIVATE', '~/STATE/x', '/Imagined/WORK/b'];
    expect(paths.map((path) => judge.verdict('read', path).rule)).toEqual([
      'r0',
      'r0',
      'r0',
      'built-in:own-folders',
      null,
    ]);
    expect(judge.verdict('write', '.VSCode/tasks.json').risk).toBe('critical');
  });

  test("only a person's direct ask opens what a default denies", () => {
    const judge = judging({}, [['ask', 'read', ['a', '**/b', '~/c']]]);
    expect(['a', 'b', '~/c', '~/b'].map((path) => judge.effect('read', path))).toEqual([
      'ask',
      'ask',
      'ask',
      'deny',
    ]);
    expect(judge.effect('write', 'a')).toBe('deny');
  });

  test('what the preset says of /usr does not reach a workspace there', () => {
    const site = { root: '/usr/src/app' };
    expect(imagine({ user: recommended }, {}, site).effect('read', '.env')).toBe('deny');
    expect(imagine({ user: {} }, {}, site).effect('read', 'a.ts')).toBe('deny');
  });

  test.each(['', 'a\0b', 'x'.repeat(256)])('the target %j is denied', (target) => {
    expect(judging(open, []).verdict('read', target)).toMatchObject({ effect: 'deny', grantable: false });
  });
});

describe('built-in rules', () => {
  const judge = judging(open, [], { tempFolder: '/imagined/home/state/s1/tmp' });

  test.each([
    'pkg/.vscode/tasks.json',
    '.vscode/node_modules/x',
    '.git/modules/a/b/config',
    '.git/worktrees/w/commondir',
    'sub/.git',
    '.claude',
    '.github/hooks/a.json',
    '.envrc',
    '.mcp.json',
  ])('writing %s is critical', (path) => {
    expect(judge.verdict('write', path)).toMatchObject({ effect: 'ask', risk: 'critical', grantable: false });
  });

  test.each(['node_modules/a/.vscode/x', '.git/refs/heads/config', '.github/README.md', '~/state/s1/tmp/a'])(
    'writing %s is ordinary',
    (path) => expect(judge.effect('write', path)).toBe('allow'),
  );

  test("another session's temporary folder is closed", () => {
    expect(judge.verdict('read', '~/state/s1/tmp/../../s2/tmp').rule).toBe('built-in:own-folders');
  });

  test.each([
    ['[branch "a"]\n\tremote = origin\n\tmerge = refs/heads/a\n', 'allow'],
    ['[user]\r\n\tName = Dev\r\n', 'allow'],
    ['[branch "a"]\n\tremote = https://example.com/x\n', 'ask'],
    ['\tfsmonitor = ./x\n', 'ask'],
    ['[user] [core] fsmonitor = ./x\n', 'ask'],
    ['[core]\n\teol = x\\\n[user]\n\tname = y\n', 'ask'],
    ['[include]\n\tpath = ../x\n', 'ask'],
  ])("adding %j to git's configuration: %s", (added, effect) => {
    const before = '[core]\n\tbare = false\n';
    expect(
      judge.effect('write', '.git/config', { contents: () => ({ before, after: before + added }) }),
    ).toBe(effect);
  });
});

test.each([
  ['git push', '/usr/bin/git push'],
  ['/usr/bin/git push', 'git push'],
])('a rule for %j and %j gives the host to both', (...patterns) => {
  const judge = judging({}, [['ask', 'run', patterns, { host: true }]]);
  expect([...patterns, './git push'].map((text) => judge.verdict('run', text).host)).toEqual([
    true,
    true,
    false,
  ]);
});

describe('grants', () => {
  const rows = [
    ['ask', 'write', 'a'],
    ['deny', 'write', 'b'],
    ['ask', 'write', 'c', { risk: 'critical' }],
  ];

  test('lift an ask and a default, but no deny and nothing critical', () => {
    const judge = judging({}, rows, granted('write', '**'));
    const paths = ['a', 'z', 'b', 'c', '.vscode/x'];
    expect(paths.map((path) => judge.effect('write', path))).toEqual([
      'allow',
      'allow',
      'deny',
      'ask',
      'ask',
    ]);
    expect(paths.map((path) => judging({}, rows).verdict('write', path).grantable)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });

  test.each([
    ['write', 'app/[sku]/page.tsx', 'app/s/page.tsx'],
    ['write', 'a*{b,c}', 'a1b'],
    ['write', './~/a', '~/a'],
    ['read', '/imagined/Team Files/shop', '/imagined/Team'],
    ['net', 'http://localhost:4010/a', 'localhost:4011'],
    ['net', '[2001:db8::7]:22', '[2001:db8::8]:22'],
    ['tool', 'a/b*', 'a/bc'],
    ['run', 'rm -rf dist', 'rm -rf dist src'],
    ['run', 'git push origin main', 'git push origin main --force'],
    ['run', `node -e 'a("*\\d")'`, `node -e 'a("*\\d")' -e 'b()'`],
    ['run', 'python tools/a.py', 'python tools/b.py'],
    ['run', 'npm run build -- --watch', 'npm run deploy'],
  ])('the one offered for %s %j covers that, and not %j', (action, target, other) => {
    const { grant } = judging({}, []).verdict(action, target);
    const judge = judging({}, [], granted(grant.action, grant.pattern));
    expect([judge.verdict(action, target).rule, judge.effect(action, other)]).toEqual(['grant-1', 'deny']);
  });

  test.each([
    ['pytest t/a.py', 'pytest'],
    ['git -C web commit -m x', 'git commit'],
    ['python <<EOF\nEOF', undefined],
    ['rm -rf $x', undefined],
    ['make a && cargo test', undefined],
  ])('the one offered for %j is %j', (command, pattern) => {
    expect(judging({}, []).verdict('run', command).grant?.pattern).toBe(pattern);
  });
});

describe('conditions, limits and labels', () => {
  test('past its limit a rule denies, and reading does not count', () => {
    const rows = [['allow', 'write', 'a', { limit: '2/hour' }]];
    const [key] = judging({}, rows).verdict('write', 'a').limitKeys;
    const after = (times) =>
      judging({}, rows, { used: (asked, per) => (asked === key && per === 'hour' ? times : 0) });
    expect(after(1).effect('write', 'a')).toBe('allow');
    expect(after(2).verdict('write', 'a')).toMatchObject({ effect: 'deny', rule: 'r0', grantable: false });
    expect(after(2).verdict('read', 'a')).toMatchObject({ effect: 'allow', limitKeys: [] });
  });

  test('a rule with a label alone marks and decides nothing', () => {
    const judge = judging({ read: 'allow', run: 'allow' }, [[undefined, 'read', 'hr', { label: 'private' }]]);
    expect(judge.verdict('read', 'hr/a')).toMatchObject({ effect: 'allow', rule: null, labels: ['private'] });
    expect(judge.verdict('run', 'cat hr/a').labels).toEqual(['private']);
  });

  test('a condition on an agent covers its subagents', () => {
    const effect = (agent) =>
      judging({}, [['allow', 'read', 'a', { when: { agents: 'codex' } }]], { agent }).effect('read', 'a');
    expect(['codex', 'codex/explore', 'codex2', undefined].map(effect)).toEqual([
      'allow',
      'allow',
      'deny',
      'deny',
    ]);
  });

  test('the preset lets a session delete its own files', () => {
    const judge = imagine({ user: recommended }, { owns: (path) => path === '/imagined/work/mine' });
    expect([judge.effect('delete', 'mine'), judge.effect('delete', 'yours')]).toEqual(['allow', 'ask']);
  });

  test('a wildcard stays in its half of a tool, and a list must match as a whole to be allowed', () => {
    const judge = judging({}, [['allow', 'tool', 'a*/b', { args: { to: '*@example.com' } }]]);
    const effect = (tool, to?) => judge.effect('tool', tool, { args: { to } });
    expect(effect('a1/b', ['x@example.com'])).toBe('allow');
    expect(effect('a/x/b', 'x@example.com')).toBe('deny');
    expect(effect('a1/b', ['x@example.com', 'y@example.org'])).toBe('deny');
    expect(effect('a1/b')).toBe('deny');
  });
});

describe('network', () => {
  const judge = judging({ net: 'ask' }, [
    [
      'allow',
      'net',
      ['[2001:db8::7]:22', '::ffff:10.9.0.0/112', 'www.example.com', 'https://api.example.com/v1/*/x'],
    ],
    ['allow', 'net', 'wiki.example.com', { private: true }],
    ['deny', 'net', ['https://www.example.com/admin', '93.184.0.0/16']],
    ['ask', 'net', '*:8080'],
  ]);

  test.each([
    ['[2001:db8:0:0::7]:22', undefined, 'allow'],
    ['http://[::ffff:10.9.1.1]/', undefined, 'allow'],
    ['http://0xa090101/', undefined, 'allow'],
    ['http://[::7f00:1]/', undefined, 'deny'],
    ['http://127.1:8080/', undefined, 'deny'],
    ['http://LocalHost./', undefined, 'deny'],
    ['http://app.localhost/', undefined, 'deny'],
    ['https://www.example.com/%61dmin//x', undefined, 'deny'],
    ['https://www.example.com/a/%2e%2e%2fadmin', undefined, 'deny'],
    ['https://www.example.com/administer', undefined, 'allow'],
    ['https://api.example.com/v1/a/x/y', undefined, 'allow'],
    ['http://api.example.com:443/v1/a/x', undefined, 'ask'],
    ['api.example.com:443', undefined, 'ask'],
    ['www.example.com:443', undefined, 'deny'],
    ['http://www.example.com/', '10.0.0.1', 'deny'],
    ['http://www.example.com/', '93.184.1.1', 'deny'],
    ['https://wiki.example.com/', '10.0.0.1', 'allow'],
    ['https://wiki.example.com/', '169.254.169.254', 'deny'],
    ['file:///etc/passwd', undefined, 'deny'],
    ['example.com:99999', undefined, 'deny'],
  ])('%s at %s: %s', (target, address, effect) => {
    expect(judge.effect('net', target, { address })).toBe(effect);
  });

  test('a host is inspected only where a path or a method matters', () => {
    expect(['api.example.com:443', 'wiki.example.com:443'].map((host) => judge.inspects(host))).toEqual([
      true,
      false,
    ]);
  });
});

describe('layers', () => {
  test('the strictest stated default, limit and level hold, and lists are joined', () => {
    const judge = imagine({
      machine: { trace: { keep: '1d' }, sandbox: { require: 'confined' } },
      user: {
        defaults: { write: 'ask' },
        trace: { keep: '2d' },
        sandbox: { env: 'A', limits: { time: '1m' } },
      },
      workspace: { defaults: open, sandbox: { env: 'B', require: 'checked', limits: { time: '1h' } } },
    });
    expect([judge.effect('read', 'a'), judge.effect('write', 'a')]).toEqual(['allow', 'ask']);
    expect(judge.policy).toMatchObject({ requiredLevel: 'confined', trace: { keep: 172_800_000 } });
    expect(judge.plan()).toMatchObject({ env: ['A', 'B'], limits: { time: 60_000 } });
  });

  test('nothing loosens the machine layer', () => {
    const machine = {
      defaults: { net: 'deny' },
      rules: rules(['allow', 'net', '*.example.com'], ['ask', 'write', 'ci']),
    };
    const workspace = {
      defaults: { net: 'ask' },
      rules: rules(['allow', 'net', ['*.org', 'a.example.com', 'localhost']], ['allow', 'write', '**']),
    };
    const judge = imagine({ machine, workspace }, granted('write', 'ci'));
    const hosts = ['a.example.com', 'b.example.com', 'example.org', 'localhost'];
    expect(hosts.map((host) => judge.effect('net', host))).toEqual(['allow', 'ask', 'deny', 'deny']);
    expect(judge.verdict('write', 'ci')).toMatchObject({ effect: 'ask', grantable: false });
    expect(imagine({ machine }).effect('net', 'b.example.com')).toBe('allow');
  });
});
