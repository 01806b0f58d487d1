import { rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agentWrite, callTool, sendPrompt, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

runInThisProcess();

const ALLOWING = { extends: 'airlock:recommended', defaults: { write: 'allow' } };
const me = userInfo().username;

/** Runs a command as Claude Code does: the hook gives the line that its shell then runs. */
async function agentRun(world, command) {
  const { input } = await callTool(world, 'Bash', { command });
  const result = await world.start('bash', ['-c', input.command]).done;
  expect(result).toMatchObject({ status: 0 });
}

async function promptId(world, text) {
  return (await world.airlockJson(['rewind'])).find((point) => point.text === text).prompt;
}

describe('blame and rewind', () => {
  requires(needs.bubblewrap());

  test("blame gives each line's call, prompt and approver, after the lines have moved", async () => {
    const rules = [
      { name: 'generated', effect: 'allow', write: 'gen.txt' },
      { name: 'careful', effect: 'ask', run: 'touch' },
    ];
    const world = await useGovernedWorld({ 'a.txt': 'old\n' }, { extends: 'airlock:recommended', rules });
    const reviewer = await useReviewer(world);
    const approving = async (work) => {
      await reviewer.approve(await reviewer.next());
      await work;
    };
    await sendPrompt(world, 'Add a \u001b[31mgreeting');
    await approving(agentWrite(world, 'a.txt', 'old\nhello\n'));
    await sendPrompt(world, 'Add a title');
    await approving(agentRun(world, 'sed -i 1ititle a.txt; echo one > gen.txt'));
    await approving(agentRun(world, 'touch gen.txt; echo two >> gen.txt'));
    await world.airlock(['grant', 'add', 'write', 'a.txt', '--always', '--reason', 'a test']);
    await agentWrite(world, 'a.txt', `${world.read('a.txt')}granted\n`);
    world.write({ 'a.txt': `\ufeffmine\n${world.read('a.txt')}`.replaceAll('\n', '\r\n') });

    const calls = (await world.airlockJson(['trace'])).map(({ id }) => id);
    const title = { promptText: 'Add a title', prompt: await promptId(world, 'Add a title') };
    expect(await world.airlockJson(['trace', 'blame', 'a.txt'])).toMatchObject([
      { line: 1, text: 'mine', call: null, prompt: null, approver: null },
      { line: 2, text: 'title', call: calls[1], ...title, approver: me, approval: 'review', action: 'run' },
      { line: 3, text: 'old', call: null },
      {
        line: 4,
        call: calls[0],
        agent: 'claude-code',
        promptText: expect.stringMatching(/greeting/),
        approver: me,
      },
      { line: 5, call: calls[3], approver: me, approval: 'grant' },
    ]);
    // The review of the same command showed only the other file.
    expect(await world.airlockJson(['trace', 'blame', 'gen.txt'])).toMatchObject([
      { call: calls[1], approver: null, approval: 'policy', rule: 'generated' },
      { call: calls[2], approver: me, approval: 'call' },
    ]);

    const { stdout } = await world.airlock(['trace', 'blame', '-L', '3,4', 'a.txt']);
    expect(stdout).toMatch(
      RegExp(`^ +3  old\n${calls[0]}  4  hello\n\n${calls[0]}  claude-code .*\n  write a.txt\n`),
    );
    expect(stdout).toContain(`Add a \\u001b[31mgreeting\n  Approved by ${me}\n`);

    world.write({ binary: '\0' });
    for (const [args, message] of [
      [['missing'], /no file missing/],
      [['.airlock'], /not a file/],
      [['binary'], /not UTF-8 text/],
      [['-L', '9', 'a.txt'], /no line 9/],
      [['-L', '0', 'a.txt'], /Give a line/],
    ])
      expect(await world.airlock(['trace', 'blame', ...args])).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(message),
      });
  });

  test('a rewind takes back edits, commands and commits, is traced, tells the agent, and is undone', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'a\nb\nc\n', '.gitignore': 'node_modules\n' }, ALLOWING);
    world.git('add', '-A');
    world.git('commit', '-qm', 'first');
    await sendPrompt(world, 'one');
    await agentWrite(world, 'kept.txt', 'kept\n');
    await sendPrompt(world, 'two');
    await agentWrite(world, 'a.txt', 'A\nb\nc\n');
    await agentRun(world, 'mkdir -p __pycache__ && echo x > __pycache__/x && git commit -qam second');
    await sendPrompt(world, 'three');
    await agentRun(world, 'echo new > new.txt && git add new.txt && git commit -qm third');
    world.write({ 'a.txt': 'A\nb\nmine\n' });
    world.git('status');
    const state = () => [
      world.git('log', '--format=%s'),
      world.git('status', '--porcelain'),
      world.read('a.txt'),
    ];
    const before = state();

    expect((await world.airlock(['rewind'])).stdout).toMatch(
      /1 file +one\n.*1 file +two\n.*1 file +three\n$/,
    );
    const prompt = await promptId(world, 'two');
    expect((await world.airlock(['rewind', prompt, '--dry-run'])).stdout).toMatch(
      /^Would rewind 3 calls, to before: two\n {2}a.txt\n {2}new.txt\nYour own edits stay in a.txt.\nGit's branches go back/,
    );
    expect(state()).toEqual(before);
    const [done] = await world.airlockJson(['rewind', prompt]);
    expect(done).toMatchObject({ paths: ['a.txt', 'new.txt'], git: 'rewound', forgotten: 0 });
    expect(state()).toEqual(['first\n', ' M a.txt\n?? kept.txt\n', 'a\nb\nmine\n']);
    const undone = async () =>
      (await world.airlockJson(['trace', '--action', 'write'])).map((call) => call.undone ?? false);
    expect(await undone()).toEqual([false, true, true, true]);
    expect((await callTool(world, 'Read', { file_path: world.path('a.txt') })).told).toContain('has rewound');
    expect(await world.airlock(['rewind', prompt])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/nothing to rewind/),
    });

    await world.stopDaemon();
    expect((await world.airlock(['undo'])).stdout).toMatch(/^Undid your rewind/);
    expect([state(), await undone()]).toEqual([before, [false, false, false, false]]);
    expect(await world.airlock(['trace', 'verify'])).toMatchObject({ status: 0 });
    expect(await world.airlock(['rewind', 'prompt-x'])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/no prompt/),
    });
  });

  test('a rewind leaves git alone once the user has committed, and refuses unsaved text and what was not previewed', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'old\n' }, ALLOWING);
    world.git('add', '-A');
    world.git('commit', '-qm', 'first');
    await sendPrompt(world, 'one');
    await agentRun(world, 'echo new > a.txt && git commit -qam agent');
    world.git('commit', '--allow-empty', '-qm', 'mine');
    const { client } = await useReviewer(world);
    const chosen = { folder: world.workspace, prompt: await promptId(world, 'one') };
    const { latest } = await client.request('changes/previewRewind', chosen);
    await agentWrite(world, 'late.txt', 'late\n');
    await expect(client.request('changes/rewind', { ...chosen, latest })).rejects.toThrow(/landed meanwhile/);
    await client.request('client/unsaved', { paths: [world.path('a.txt')] });
    await expect(client.request('changes/rewind', chosen)).rejects.toThrow(/a.txt has unsaved/);
    await client.request('client/unsaved', { paths: [] });

    expect(await client.request('changes/rewind', chosen)).toMatchObject({ git: 'left' });
    expect([world.git('log', '--format=%s'), world.git('status', '--porcelain')]).toEqual([
      'mine\nagent\nfirst\n',
      ' M a.txt\n',
    ]);
    expect(world.read('a.txt')).toBe('old\n');
  });

  test('a rewind says so where undo data has gone', async () => {
    const world = await useGovernedWorld({}, ALLOWING);
    await sendPrompt(world, 'one');
    await agentWrite(world, 'early.txt', 'early\n');
    await world.stopDaemon();
    rmSync(join(world.airlockHome, 'history/landed'), { recursive: true });
    await agentWrite(world, 'late.txt', 'late\n');
    const { stdout } = await world.airlock(['rewind', await promptId(world, 'one')]);
    expect(stdout).toContain('  late.txt\nThe undo data of 1 earlier call has expired');
  });
});
