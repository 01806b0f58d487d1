import { describe, expect, test } from 'vitest';
import { copilot } from '../../support/agents/copilot';
import {
  agentSuite,
  approve,
  inScope,
  runCases,
  says,
  step,
  useAgentWorld,
} from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { replacing } from '../../support/reviewer';

agentSuite(copilot);

const bash = (command, more = {}) => step('bash', { command, description: 'Run it', ...more });
const patch = (...lines) => step('apply_patch', ['*** Begin Patch', ...lines, '*** End Patch\n'].join('\n'));
const FREE = { name: 'free', effect: 'allow', write: 'free' };

describe('Copilot CLI', () => {
  requires(copilot.needs(), needs.bubblewrap());
  runInThisProcess();

  test("is governed in its own ways, and once only where it loads Claude Code's hooks too", async () => {
    const world = await useAgentWorld(
      copilot,
      {
        'src/a.ts': 'token open\n',
        'src/b.md': 'token other\n',
        'src/.env': 'token decoy\n',
        'hr/[pay], 1.csv': 'token decoy\n',
        'free/mixed': 'a\r\nold\nz\r\n',
        'free/long': `\ufeff${'same\r\n'.repeat(9)}old\r\n${'same\r\n'.repeat(9)}`,
        'twice.txt': 'old\n',
        'free/deep/x': '',
        'free/far': 'token far\n',
        'near/link': { link: '../free/deep' },
        'near/far': { link: '../src/.env' },
      },
      [
        FREE,
        { name: 'output', effect: 'allow', tool: 'copilot/read_bash' },
        { name: 'pay', effect: 'deny', read: 'hr/*.csv' },
      ],
    );
    expect(await world.airlock(['init', '--yes', '--agent', 'claude-code'])).toMatchObject({ status: 0 });
    const { hooks } = JSON.parse(world.read('~/.claude/settings.json'));
    const [second] = hooks.PreToolUse[0].hooks;
    second.command = `echo >> ~/second-line; ${second.command}`;
    world.write({ '.claude/settings.json': JSON.stringify({ hooks }) });
    const grep = (glob) =>
      step('grep', { pattern: 'token', output_mode: 'content', glob, paths: ['src', 'hr'] });
    const count = { step: bash('echo ran >> free/count'), check: says('exit code 0') };

    const told = await runCases(
      copilot,
      world,
      {
        'a search whose glob avoids hidden files': {
          step: grep('*.ts'),
          check: (text) => expect(text.match(/token \w+/g)).toEqual(['token open']),
        },
        'a search whose glob does not': { step: grep('*'), check: says(/token open[^]*drop your `glob`/) },
        'a glob': { step: step('glob', { pattern: '**/*.{csv,md}' }), check: says('b.md') },
        'a folder': { step: { kind: 'read', path: 'src' }, check: says(/^a.ts\nb.md$/) },
        'a path that steps back out of a link': {
          step: step('view', { path: `${world.workspace}/near/link/../far` }),
          check: says('token far'),
        },
        'mixed endings': {
          step: { kind: 'edit', path: 'free/mixed', from: 'old', to: 'new' },
          check: () => expect(world.read('free/mixed')).toBe('a\r\nnew\nz\r\n'),
        },
        'a part of a long file': {
          step: { kind: 'edit', path: 'free/long', from: 'old', to: 'same' },
          check: (text) =>
            expect([world.read('free/long'), text]).toEqual([
              `\ufeff${'same\r\n'.repeat(19)}`,
              expect.stringContaining('updated'),
            ]),
        },
        'a modified edit': {
          step: { kind: 'edit', path: 'twice.txt', from: 'old', to: 'new' },
          answer: (reviewer, review) => reviewer.approve(review, replacing('twice.txt', 'mine\n')),
          check: (text) =>
            expect([world.read('twice.txt'), text.match(/user modified/g).length]).toEqual(['mine\n', 1]),
        },
        'a command': count,
        'the same command again': count,
        'a detached command': {
          step: bash('grep -r token src > free/found; echo "ended $?"', {
            mode: 'async',
            detach: true,
            shellId: 'far',
          }),
          check: says('far'),
        },
        'its output': { step: step('read_bash', { shellId: 'far', delay: 30 }), check: says('ended') },
        'a command that its user denies': {
          step: bash('cd src && rm a.ts'),
          check: (text) =>
            expect([text, world.exists('src/a.ts')]).toEqual([expect.stringContaining('shell(rm)'), true]),
        },
        'a write that its user denies': {
          step: { kind: 'write', path: 'free/no.txt', content: 'x' },
          check: (text) =>
            expect([text, world.exists('free/no.txt')]).toEqual([
              expect.stringContaining('write(no.txt)'),
              false,
            ]),
        },
        'an MCP tool that its user denies': {
          step: { kind: 'mcp', server: 'demo', tool: 'get-sum', args: { a: 1, b: 2 } },
          answer: approve,
          check: (text, review) =>
            expect([text, review.target]).toEqual([expect.stringMatching(/denied/i), 'demo/get-sum']),
        },
      },
      // Only with that variable does it load a repository's hooks when it is not on a terminal.
      {
        env: { COPILOT_ALLOW_ALL: 'true' },
        args: ['--deny-tool', 'shell(rm)', 'demo(get-sum)', '--deny-tool=write(no.txt)'],
      },
    );
    expect(told.join('\n')).not.toMatch(/decoy|\[pay\]/);
    expect(world.read('free/count')).toBe('ran\nran\n');
    expect(world.read('free/found')).toMatch(/^(src\/[ab]\.\w+:token o\w+\n){2}$/);
    const calls = await world.airlockJson(['trace']);
    expect(new Set(calls.map(({ agent }) => agent))).toEqual(new Set(['copilot']));
    expect(calls.filter(({ tool }) => tool === 'edit').map(({ outcome }) => outcome)).toEqual([
      'executed',
      'executed',
      'modified',
    ]);
    expect(world.read('~/second-line').length).toBeGreaterThan(told.length / 2);
  });

  test('has its patches pinned, or written for it, within its scope', async () => {
    const files = {
      lf: 'a\nold\n',
      crlf: 'a\r\nold\r\n',
      unterminated: 'a\nold',
      empty: '',
      gone: 'x\n',
      from: 'old\n',
    };
    const world = await useAgentWorld(copilot, files);
    const paths = [...Object.keys(files), 'new', 'to'];
    const env = await inScope(world, { read: paths, write: paths, delete: paths });
    const update = (path) => [`*** Update File: ${path}`, '@@', '-old', '+new'];
    const modified = (path, lines, content) => ({
      step: patch(...lines),
      answer: (reviewer, review) => reviewer.approve(review, replacing(path, content)),
      check: (told) =>
        expect([world.read(path), told]).toEqual([content, expect.stringContaining('user modified')]),
    });
    await runCases(
      copilot,
      world,
      {
        lf: modified('lf', update('lf'), 'a\nmine\n'),
        crlf: modified('crlf', update('crlf'), 'a\r\nmine\r\n'),
        unterminated: modified('unterminated', update('unterminated'), 'a\nmine\n'),
        empty: modified('empty', ['*** Add File: empty', '+new'], 'mine\n'),
        'a file outside': { step: patch('*** Add File: other', '+a'), check: says(/outside the scope/) },
        'several files': {
          step: patch(
            '*** Add File: new/deep',
            '+made',
            '*** Delete File: gone',
            '*** Update File: from',
            '*** Move to: to',
            '@@',
            '-old',
            '+new',
          ),
          answer: approve,
          check: () =>
            expect([world.read('new/deep'), world.read('to'), ...['gone', 'from'].map(world.exists)]).toEqual(
              ['made\n', 'new\n', false, false],
            ),
        },
      },
      { patches: true, env },
    );
    const calls = await world.airlockJson(['trace']);
    expect(calls.map(({ outcome }) => outcome)).toEqual([...Array(4).fill('modified'), 'denied', 'executed']);
  });
});
