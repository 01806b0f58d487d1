import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { shellWords } from '../../../server/sandbox/shell-words';
import { analyse } from '../../../server/shell/analyse';
import { imagine, rules } from '../../support/judging';
import { onPlatform } from '../../support/platforms/other-platform';

const ROOT = 'C:\\Users\\Dev\\shop';
const policy = {
  defaults: { read: 'allow', write: 'allow', run: 'ask' },
  rules: rules(
    ['deny', 'run', ['git push', 'npm publish', 'rm -r', 'curl', 'Stop-Computer', 'setup*.msi']],
    ['deny', 'read', ['.env', '~/.ssh/**']],
    ['deny', 'write', 'locked/**'],
    ['allow', 'run', ['git', 'npm test', 'cat', 'echo', 'Get-ChildItem']],
    ['allow', 'run', 'gh pr view', { host: true }],
  ),
};
const windows = onPlatform('win32', {
  root: ROOT,
  env: { HOME: 'C:\\Users\\Dev' },
  entries: {
    [`${ROOT}\\.env`]: {},
    [`${ROOT}\\src\\a.ts`]: {},
    'C:\\Users\\Dev\\.ssh\\id': {},
    'C:\\d\\a': {},
  },
  policy,
});
const inBase64 = (text) => Buffer.from(text, 'utf16le').toString('base64');

describe('in Git Bash', () => {
  test.each([
    ['git.exe push', 'deny'],
    ['GIT.EXE -C src push', 'deny'],
    ['npm.cmd publish', 'deny'],
    ["'C:\\Program Files\\Git\\cmd\\git.exe' push", 'deny'],
    ['/c/tools/NPM.CMD publish', 'deny'],
    ['bash.exe -c "env.exe git push"', 'deny'],
    ['Setup-1.MSI', 'deny'],
    ['cmd //c "echo a & g^it push"', 'deny'],
    ['powershell.exe -NoProfile -Command "git push"', 'deny'],
    [`pwsh -enc ${inBase64('git push')}`, 'deny'],
    ['cat.exe .ENV', 'deny'],
    ['cat /c/users/dev/shop/.env', 'deny'],
    ['cd /c/Users/Dev && cat .ssh/id', 'deny'],
    ['echo a >/c/Users/Dev/shop/locked/a', 'deny'],
    ['npm.cmd test', 'allow'],
    ['Git.exe status', 'allow'],
    ['cat /c/Users/Dev/shop/src/a.ts', 'allow'],
    ['./npm.cmd test', 'ask'],
    ["'src\\npm.cmd' test", 'ask'],
    ['cat /tmp/a', 'ask'],
    ['cd /tmp && cat a', 'ask'],
    ['pwsh -c "git status"', 'ask'],
  ])('%s gets %s', (text, effect) => {
    expect(windows.verdict('run', text).effect).toBe(effect);
  });

  test("a file tool's path is read as Git Bash's, unless it could also be a folder on this drive", () => {
    expect(windows.verdict('read', '/c/users/dev/shop/.env').rule).toBe('r1');
    expect(windows.verdict('read', '/d/a').reason).toContain('whether /d is a drive or a folder');
  });

  test('a text reaches Bash whole, in short words that have no backslash or double quote', () => {
    vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
    const text = `a\\b\\\\c "d" %41 é😀 & * \r\n${'x'.repeat(9000)}`;
    const [, , script, ...words] = shellWords('bash', `trap - EXIT; printf %s '${text}' "$#"`);
    vi.restoreAllMocks();
    expect(words.filter((word) => /[\\"\n]/.test(word) || word.length > 2001)).toEqual([]);
    expect(execFileSync('bash', ['-c', script, ...words], { encoding: 'utf8' })).toBe(`${text}0`);
  });
});

test('elsewhere, another spelling of a program meets the rules against it, and none for it', () => {
  const judge = imagine({ user: policy }, { level: 'checked' });
  const effects = ['git.exe push', 'Git push', 'npm.cmd test', 'npm test'].map((text) =>
    judge.effect('run', text),
  );
  expect(effects).toEqual(['deny', 'deny', 'ask', 'allow']);
});

test.each(['copilot', 'vscode'])(
  "%s's tools that only look after a shell need no review, in either shell",
  (agent) => {
    const judge = imagine({ user: { extends: 'airlock:recommended' } });
    const tools = ['bash', 'powershell'].flatMap((shell) => [
      `read_${shell}`,
      `list_${shell}`,
      `stop_${shell}`,
      `${shell}_shutdown`,
    ]);
    expect(tools.filter((tool) => judge.effect('tool', `${agent}/${tool}`) !== 'allow')).toEqual([]);
  },
);

describe('in PowerShell', () => {
  test.each([
    'git push',
    "& 'C:\\Program Files\\Git\\cmd\\git.exe' push",
    '. git "push"',
    'g`it `\r\n  push',
    'git ‘push’',
    'dir; git status && NPM.CMD publish | Out-Null',
    '$result = git push 2>&1',
    '[string[]]$result=git push',
    'if(Test-Path a){git push}',
    'if ($a) { dir } git push',
    'foreach ($line in git push) { $line }',
    'function f { return git push }',
    '@{ key = git push }',
    'echo "now: $(git push)"',
    'echo @"\n"$(git push)"\n"@',
    "<# ' #> git push # '",
    "iex 'git push'",
    "Start-Process -Wait -FilePath git -ArgumentList 'push','origin'",
    "start git 'push origin'",
    "bash -c 'git push'",
    'cmd /c git push',
    'git --% push',
    'stop-computer -Force',
    'Remove-Item src -Recurse',
    'del –r src',
    'rm -rf src',
    'iwr https://example.com',
    'Get-Content .env',
    'gc -Encoding utf8 -Path:.\\.ENV',
    'type $env:USERPROFILE\\.ssh\\id',
    'cd ~\\.ssh; cat id',
    'Select-String -Path .env KEY',
    'sls KEY .env',
    'Copy-Item -Destination a .env',
    'echo a > locked\\a',
    'Set-Content -Value a -LiteralPath locked/a',
  ])('%j is denied by a rule', (text) => {
    expect(windows.powerShell(text)).toMatchObject({ effect: 'deny', rule: expect.stringMatching(/^r\d/) });
  });

  test.each([
    '',
    'git status',
    'Get-ChildItem',
    'gh pr view',
    "echo 'git push'",
    "git commit -m 'don''t; git push'",
    "git commit -m @'\ngit push\n'@",
    'git status # git push',
    'Remove-Item -Force src\\a.ts',
    'Set-Content a.txt .env 2>$null',
  ])('%j asks, whatever allows it', (text) => {
    expect(windows.powerShell(text)).toMatchObject({ effect: 'ask', host: false, grantable: false });
  });

  test('any text is read to its end', () => {
    const pieces = [
      ...'\'"`$@(){}#<>&|;, \n=-.\\'.split(''),
      'git',
      'iex',
      'cmd /c',
      'pwsh',
      'start',
      'rm',
      '${',
      "@'\n",
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 30 }), (parts) => {
        expect(analyse(parts.join(''), 'powershell').commands.at(-1).words).toEqual([]);
      }),
      { seed: 19, numRuns: 2000 },
    );
    expect(analyse('('.repeat(100_000), 'powershell')).toEqual({ limit: 'is nested too deeply' });
  });
});
