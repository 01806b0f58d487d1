import { describe, expect, test, vi } from 'vitest';
import { IgnoredPaths } from '../../../server/workspace/repository/ignored-paths';
import { imagine, recommended, rules, useGoverned } from '../../support/judging';

const ROOT = '/imagined/work';
const command = (policy, text, asker?) => imagine({ user: policy }, asker).command(text, ROOT);

describe('an allow list', () => {
  const judge = imagine({
    user: {
      defaults: { read: 'allow', write: 'ask', run: 'ask' },
      rules: rules(
        [
          'allow',
          'run',
          ['git log', 'npm test', 'npm --prefix web run lint', 'cat', 'grep', 'cp', 'echo', 'export'],
        ],
        ['deny', 'run', ['git push --force', 'npm publish', 'rm -rf', 'find -delete']],
        ['deny', 'read', 'api/secret'],
        ['ask', 'read', 'hr'],
      ),
    },
  });

  test.each([
    ['git -c color.ui=never --no-pager log', 'allow'],
    ['GIT_PAGER=cat git log -c', 'allow'],
    ['git -c core.pager=./x log', 'ask'],
    ['export PATH=.; npm test', 'ask'],
    ['npm test; for PATH in .; do :; done', 'ask'],
    ['env LD_PRELOAD=x sh -c "npm test"', 'ask'],
    ['env -i A="$b" npm test', 'allow'],
    ['timeout $t npm test', 'ask'],
    ['./env npm test', 'ask'],
    ['echo a | xargs -n1 -I{} cat {}', 'allow'],
    ['npm --prefix web run lint', 'allow'],
    ['npm --prefix api run lint', 'ask'],
    ['x=1; cd a; true; command -v git', 'allow'],
    ['npm --loglevel silent publish', 'deny'],
    ['g"i"t \\push -uf origin', 'deny'],
    ['git push -- --force', 'ask'],
    ['rm --recursive --force a', 'deny'],
    ['sudo -u root env A=1 nice -n 5 rm -Rf a', 'deny'],
    ['find . -depth -name l -type f', 'ask'],
    ['bash -euo pipefail -c "npm publish $tag"', 'deny'],
    ['npm publish\nif then', 'deny'],
    ['cd api; cat < secret', 'deny'],
    ['(cd api); cat secret', 'allow'],
    ['env -C api cat secret', 'deny'],
    ['grep api/secret README.md', 'allow'],
    ['grep -e x -A 3 api/secret', 'deny'],
    ['cp a/secret b api', 'deny'],
    ['cat hr/a', 'ask'],
    ['cat ~/elsewhere > .vscode/x', 'allow'],
    ['cat "$HOME"/state/run/reviewer', 'deny'],
    ["cat '~/state/x'", 'allow'],
    ['/usr/local/bin/airlock policy trust', 'deny'],
  ])('%j: %s', (text, effect) => expect(judge.effect('run', text)).toBe(effect));
});

test.each([
  ['$npm publish', 'ask'],
  ['npm "$verb"', 'ask'],
  ['echo publish | xargs npm', 'ask'],
  ['npm test $more', 'allow'],
  ['$a $b', 'allow'],
  ['eval "$x"', 'allow'],
  ['airlock policy lint', 'allow'],
])('under the preset, %j: %s', (text, effect) => {
  expect(command(recommended, text).effect).toBe(effect);
});

test('a wrapper needs no rule, yet a rule can deny it', () => {
  const policy = { defaults: { run: 'allow' }, rules: rules(['deny', 'run', ['eval', 'bash -c']]) };
  expect(['eval ls', 'bash -c ls', 'sh -c ls'].map((text) => command(policy, text).effect)).toEqual([
    'deny',
    'deny',
    'allow',
  ]);
});

describe('the preset at level checked', () => {
  const judge = imagine({ user: recommended }, { level: 'checked' });

  test.each([
    'ls -la ~ "$x" *',
    'git status --short && git diff HEAD~1 -- a | head -20',
    'rg -n todo src/*.ts 2>/dev/null | sort | uniq -c',
    'find . -name "*.ts" -exec ls {} +',
    '[ -f a ] && cat a; echo $((1 + 2))',
  ])('allows %j', (text) => expect(judge.effect('run', text)).toBe('allow'));

  test.each([
    'find . -delete',
    'find . $action',
    'find . -fprintf a b',
    'find . -exec rm {} +',
    'sed -i s/a/b/ a',
    'sort -ro a b',
    'sort --out=a b',
    'uniq a b',
    'rg --pre ./x a',
    'rg a *',
    'git -c core.fsmonitor=./x status',
    'git --exec-path=. status',
    'git diff --output=a',
    'git diff ~/a /dev/null',
    'git branch -D main',
    'echo a > b',
    'printf -v PATH .; ls',
    "x='a[$(./x)]'; echo $((x))",
    "x='$(./x)'; echo ${x@P}",
    "[[ 'a[$(./x)]' -eq 1 ]]",
    "test -v 'a[$(./x)]'",
    'cat $file',
    'cat .e*',
    'cat ~/sta*/run/reviewer',
    'head -n $x',
    'cd ~; rg token',
    'f() { cat a; }; cd ~; f',
    'for i in 1 2; do cat a; cd ..; done',
    'cd missing/a; cat ../../a',
  ])('stops %j', (text) => expect(judge.effect('run', text)).not.toBe('allow'));
});

describe('what a rule gives a command', () => {
  const policy = {
    ...recommended,
    rules: rules(
      ['allow', 'run', 'npm run dev', { live: true, reveal: '.env.local' }],
      ['ask', 'read', 'hr'],
    ),
  };

  test('only where nothing else runs with it', () => {
    expect(command(policy, 'cd web && gh pr merge')).toMatchObject({
      effect: 'ask',
      host: true,
      advice: null,
    });
    expect(command(policy, 'npm run dev')).toMatchObject({ live: true, reveal: [`${ROOT}/.env.local`] });
    for (const text of ['npm run dev | tee a', 'npm run dev $(./x)']) {
      expect(command(policy, text)).toMatchObject({
        host: false,
        reveal: [],
        reason: expect.stringContaining('on its own'),
      });
    }
  });

  test.each(['2>&1 | tail', '| tail -n 20', '| grep -iE -A 3 "a|b" | head -5', '| wc -l'])(
    'hidden files are still shown before `%s`',
    (rest) => {
      expect(command(policy, `npm run dev ${rest}`)).toMatchObject({
        reveal: [`${ROOT}/.env.local`],
        advice: null,
      });
    },
  );

  test.each([
    '| tail .env.local',
    '| grep -r KEY',
    '| grep -o .',
    '| grep KEY *',
    '| head -c 9',
    '| cat $f',
    '| grep -c KEY=a < .env.loc*',
  ])('and not before `%s`', (rest) => {
    expect(command(policy, `npm run dev ${rest}`).reveal).toEqual([]);
  });

  test('a host command among others gets a stand-in, which asks in its place', () => {
    expect(command(policy, 'make && gh pr merge $n | jq .')).toMatchObject({
      effect: 'ask',
      host: false,
      standIns: ['gh'],
      advice: null,
      atStart: { effect: 'allow' },
    });
  });

  test.each([
    'gh pr view 7 --json title,state --jq .title',
    'gh pr list -R acme/shop --author @me --state=open',
    'gh issue view https://github.com/acme/shop/issues/1 --comments',
    "gh api 'repos/{owner}/{repo}/pulls/7/comments' --paginate",
    'GH_PAGER=cat gh run view 12 --log-failed 2>&1',
    'gh auth status',
  ])('%j only reads, and does not ask', (text) => {
    expect(command(policy, text)).toMatchObject({ effect: 'allow', host: true });
    const strict = { ...recommended, rules: rules(['ask', 'run', 'gh']) };
    expect(command(strict, text).effect).toBe('ask');
  });

  test.each([
    'gh auth token',
    'gh auth status --show-token',
    'gh auth status -t',
    'gh pr view --json title -q env.GH_TOKEN',
    "gh pr view --json title '--jq=$ENV'",
    'gh pr view --web',
    'gh pr view -R example.com/acme/shop',
    'gh pr view https://example.com/acme/shop/pull/1',
    'gh repo view example.com/acme/shop',
    'gh pr --json view merge',
    'gh pr view $n',
    'gh api repos/acme/shop/issues -f title=x',
    'gh api repos/acme/shop/hooks',
    'gh api repos/../user/issues',
    'HTTPS_PROXY=example.com gh pr list',
    'env GH_DEBUG=api gh pr list',
    'cd "$GH_TOKEN"; gh pr list',
    `sh -c 'cd "$GH_TOKEN"; gh pr list'`,
  ])('%j may do more than read, and asks', (text) => {
    expect(command(policy, text).effect).toBe('ask');
  });

  test.each([
    ['git commit && git push 2>&1 | tail', true],
    ['git push origin "$(git branch --show-current)"', true],
    ['git push git.example.com:other.git', undefined],
  ])('%j stays in the sandbox, and asks when git sends it: %s', (text, asksAtPush) => {
    const verdict = command(policy, text);
    expect(verdict).toMatchObject({ effect: 'ask', host: false, advice: null });
    expect(verdict.pushes.map((push) => push.verdict.asksAtPush)).toEqual([asksAtPush]);
  });

  test.each(['./git push', 'GIT_SSH_COMMAND=./x git push', '$git push'])(
    '%j asks, and stays in the sandbox',
    (text) => {
      expect(command(policy, text)).toMatchObject({ effect: 'ask', host: false });
    },
  );

  test('a host command is judged as at level checked', () => {
    expect(command(policy, 'gh pr merge > ~/.profile').effect).toBe('deny');
  });

  test('only reads that asked are named, and renames are found', () => {
    expect(command(policy, 'cat hr/a ~/b c').named).toEqual([`${ROOT}/hr/a`]);
    expect(command(policy, 'cd a && git -C b mv -f c d e').renames).toEqual([
      `${ROOT}/a/b/c`,
      `${ROOT}/a/b/d`,
    ]);
  });
});

test('where the machine layer requires a sandbox, only its own rules give a command the host', () => {
  const onHost = (run) => rules(['allow', 'run', run, { host: true }]);
  const effects = (require) => {
    const machine = { sandbox: { require }, rules: onHost('docker') };
    const judge = imagine({ machine, workspace: { ...recommended, rules: onHost('make') } });
    return ['make', 'git push', 'docker ps', 'ls'].map((text) => judge.effect('run', text));
  };
  expect(effects('confined')).toEqual(['deny', 'ask', 'ask', 'allow']);
  expect(effects('checked')).toEqual(['allow', 'ask', 'ask', 'allow']);
});

test('below the required level, commands are denied', () => {
  const policy = { ...recommended, sandbox: { require: 'confined' } };
  expect(['checked', 'confined'].map((level) => command(policy, 'ls', { level }).effect)).toEqual([
    'deny',
    'allow',
  ]);
});

test.each([
  ['long', `echo ${'x'.repeat(2 ** 20)}`],
  ['wrapped', `${'env '.repeat(100)}ls`],
  ['nested', `${'echo $('.repeat(5000)}npm publish${')'.repeat(5000)}`],
  ['grouped', `${'( '.repeat(5000)}npm publish${' )'.repeat(5000)}`],
  ['repeated', 'ls;'.repeat(3000)],
])('a command that is too %s is denied', (_, text) => {
  expect(command(recommended, text)).toMatchObject({
    effect: 'deny',
    reason: expect.stringContaining('cannot be judged'),
  });
});

describe('the plan', () => {
  test('hides what may not be read, and tells a scan where to look', () => {
    const policy = {
      ...recommended,
      rules: rules(['deny', 'read', 'hr/**', { except: [] }], ['deny', 'write', 'svc/*/schema.sql']),
    };
    const judge = imagine({ user: policy });
    const plan = judge.plan();
    expect(judge.effect('run', 'grep -r salary .')).toBe('allow');
    expect([
      plan.hides(`${ROOT}/hr`, true),
      plan.hides(`${ROOT}/a/.env`, false),
      plan.hides(`${ROOT}/a`, true),
    ]).toEqual([true, true, false]);
    const folders = [`${ROOT}/src`, `${ROOT}/node_modules`, '/usr', '/imagined/home/.nvm'];
    expect(folders.map((folder) => plan.mayHideBeneath(folder))).toEqual([true, false, false, false]);
    expect(plan.deniesWrite(`${ROOT}/svc/a/schema.sql`, false)).toBe(true);
    expect(plan).toMatchObject({ readable: expect.arrayContaining(['/imagined/home/.nvm']), writable: [] });
  });

  test.each([
    ['ask', 0, false],
    ['deny', 1, true],
  ])('under `write: %s`, puts %i questions about many paths to git', (write, questions, isTrackedDenied) => {
    const { judge, world } = useGoverned(
      { ...recommended, defaults: { write } },
      { '.gitignore': '/dist\n' },
    );
    const paths = Array.from({ length: 50 }, (_, number) => world.path(`dist/${number}.js`));
    const asked = vi.spyOn(IgnoredPaths.prototype, 'ask');
    const plan = judge().plan();
    plan.prefetch(paths);
    expect(paths.filter((path) => plan.deniesWrite(path, false))).toEqual([]);
    expect(asked).toHaveBeenCalledTimes(questions);
    expect(plan.deniesWrite(world.path('src/dist/a.js'), false)).toBe(isTrackedDenied);
  });

  test('reveals no file that the machine or a built-in rule denies', () => {
    const judge = imagine({ machine: { rules: rules(['deny', 'read', 'a']) }, user: recommended });
    const files = [`${ROOT}/.env`, `${ROOT}/a`, '/imagined/home/state/x'];
    const plan = judge.plan(files);
    expect(files.map((file) => plan.hides(file, false))).toEqual([false, true, true]);
    expect(plan.readable).not.toContain(files[2]);
  });

  test('has a key that changes only with its answers', () => {
    const policy = { ...recommended, rules: rules(['deny', 'read', 'a', { when: { labels: 'web' } }]) };
    const key = (asker, reveal?) => imagine({ user: policy }, asker).plan(reveal).key;
    expect(key({ labels: ['other'], time: new Date(0) })).toBe(key({}));
    const grants = [{ id: 'g', action: 'read', pattern: '~/a' }];
    expect(
      new Set([key({}), key({ labels: ['web'] }), key({ grants }), key({}, [`${ROOT}/.env`])]).size,
    ).toBe(4);
  });
});

test('a revealed file must be in the workspace, wherever its link leads', () => {
  const policy = { rules: rules(['allow', 'run', 'make', { reveal: ['.env', 'out'] }]) };
  const { judge, world } = useGoverned(policy, { '.env': '', '~/key': '', out: { link: '../home/key' } });
  expect(judge().command('make', '.').reveal).toEqual([world.path('.env')]);
});
