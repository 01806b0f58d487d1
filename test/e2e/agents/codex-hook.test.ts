import { appendFileSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { exactPatch } from '../../../server/agents/common/patch/patch-edit';
import { codex, CONFIG } from '../../support/agents/codex';
import { useAgentWorld } from '../../support/agents/suite';
import { giveDaemonItsOwnProcess, runInThisProcess } from '../../support/in-process';
import { needs, requires, testTool } from '../../support/machine';
import { patchOf, trickyFile } from '../../support/patches';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

runInThisProcess();

let uses = 0;

/** The reply of the installed hook line. */
async function send(world, hook_event_name, more) {
  const { command } = JSON.parse(world.read(codex.settings)).hooks[hook_event_name][0].hooks[0];
  const message = {
    session_id: 'one',
    cwd: world.workspace,
    hook_event_name,
    tool_use_id: `use-${uses++}`,
    ...more,
  };
  const { stdout } = await world.start('sh', ['-c', command], { input: JSON.stringify(message) }).done;
  return stdout.trim() ? JSON.parse(stdout) : null;
}

async function wrap(world, command) {
  const reply = await send(world, 'PreToolUse', { tool_name: 'Bash', tool_input: { command } });
  const wrapper = reply.hookSpecificOutput.updatedInput.command;
  return {
    pipes: /--pipes (\S+)/.exec(wrapper)[1],
    start: (options?) => world.start('sh', ['-c', wrapper], options),
  };
}

const pipesBeside = (pipes) => readdirSync(dirname(pipes)).filter((name) => name.startsWith('pipe'));
const untrusting = { ...codex, afterInit: undefined };

describe("Codex's hook", () => {
  requires(codex.needs(), needs.bubblewrap());

  test('carries a command through pipes that work once, and that agents cannot reach', async () => {
    const world = await useAgentWorld(untrusting);
    const copying = await wrap(world, 'cat\n# $(touch injected)\n');
    const looking = await wrap(world, 'ls -a "$(dirname "$TMPDIR")" "$(cat)"');
    const seen = await looking.start({ input: dirname(copying.pipes) }).done;
    expect(seen.stdout).not.toContain('pipe-');
    const viewing = { tool_name: 'view_image', tool_input: { path: `${copying.pipes}.down` } };
    expect(JSON.stringify(await send(world, 'PreToolUse', viewing))).toContain('own files are closed');

    const input = 'abcdefg\n'.repeat(400_000);
    const copied = await copying.start({ input }).done;
    expect([copied.status, copied.stdout === input, world.exists('injected')]).toEqual([0, true, false]);
    expect(await copying.start().done).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('run already'),
    });

    const linked = await wrap(world, 'echo ran');
    rmSync(`${linked.pipes}.down`);
    await world.start('mkfifo', [world.path('~/fifo')]).done;
    symlinkSync(world.path('~/fifo'), `${linked.pipes}.down`);
    const misled = linked.start();
    await expect.poll(() => pipesBeside(linked.pipes), { timeout: 20_000 }).toEqual([]);

    const unused = await wrap(world, 'echo ran');
    await send(world, 'SessionEnd', {});
    await expect.poll(() => world.exists(dirname(unused.pipes))).toBe(false);
    expect(misled.output.stdout).toBe('');
  });

  test('passes on a signal and the death of either side, and the model hears of the review', async () => {
    giveDaemonItsOwnProcess();
    const world = await useAgentWorld(untrusting);
    const reviewer = await useReviewer(world);
    async function signalled(signal, script) {
      const running = (await wrap(world, `${script}; echo ready; sleep 60 & wait`)).start();
      await expect.poll(() => running.output.stdout, { timeout: 20_000 }).toContain('ready');
      running.child.kill(signal);
      return running.done;
    }
    expect(await signalled('SIGTERM', `trap 'exit 9' TERM`)).toMatchObject({ status: 9 });
    await signalled('SIGKILL', 'echo x >> left');
    const review = await reviewer.next();
    const stopping = send(world, 'Stop', {});
    await reviewer.deny(review, 'not that');
    expect(await stopping).toEqual({ decision: 'block', reason: expect.stringContaining('not that') });
    expect(await send(world, 'Stop', {})).toBeNull();

    const orphan = (await wrap(world, 'echo ready; sleep 60')).start();
    await expect.poll(() => orphan.output.stdout, { timeout: 20_000 }).toContain('ready');
    process.kill(Number(world.read(`${world.airlockHome}/run/pid`)), 'SIGKILL');
    expect(await orphan.done).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('daemon stopped'),
    });
  });

  test('denies what it cannot judge, and answers no prompt that it has not decided', async () => {
    const world = await useAgentWorld(untrusting);
    const adding = { tool_name: 'apply_patch', tool_input: { command: patchOf('*** Add File: a', '+a') } };
    for (const more of [{ ...adding, tool_target_is_remote: true }, { tool_name: 'Bash' }])
      expect((await send(world, 'PreToolUse', more)).hookSpecificOutput.permissionDecision).toBe('deny');
    expect(await send(world, 'PermissionRequest', adding)).toBeNull();

    // With no sandbox of its own, Airlock leaves a command, and any prompt about it, to Codex.
    await world.airlock(['daemon', 'stop']);
    world.env.AIRLOCK_LEVEL = 'checked';
    const reviewer = await useReviewer(world);
    const running = { session_id: 'two', tool_name: 'Bash', tool_input: { command: 'make one' } };
    const reply = send(world, 'PreToolUse', running);
    await reviewer.approve(await reviewer.next(), { command: 'make two' });
    const { updatedInput: tool_input, additionalContext } = (await reply).hookSpecificOutput;
    expect([tool_input, additionalContext]).toEqual([
      { command: 'make two' },
      expect.stringContaining('make two'),
    ]);
    expect(await send(world, 'PermissionRequest', { ...running, tool_input })).toBeNull();
  });

  test("at `checked` watches a command for as long as it may run, and leaves the user's later work alone", async () => {
    const rules = [{ name: 'locked', effect: 'deny', write: 'locked*' }];
    const world = await useAgentWorld(untrusting, { '~/transcript': '' }, rules);
    await world.airlock(['daemon', 'stop']);
    world.env.AIRLOCK_LEVEL = 'checked';
    const reviewer = await useReviewer(world);
    const transcript_path = world.path('~/transcript');
    const note = (payload) =>
      appendFileSync(transcript_path, `${JSON.stringify({ timestamp: new Date(), payload })}\n`);
    const start = (tool_use_id, more = { transcript_path }) =>
      send(world, 'PreToolUse', { tool_name: 'Bash', tool_input: { command: 'ls' }, tool_use_id, ...more });
    const isPutBack = (path) => expect.poll(() => world.exists(path), { timeout: 20_000 }).toBe(false);

    // With no transcript, the end of the turn is the end of the command.
    await start('unreported', { transcript_path: null });
    world.write({ 'locked-1': '' });
    expect((await send(world, 'Stop', {})).reason).toContain('locked-1 was put back');

    // An interrupted turn has no end that a hook hears of.
    await start('interrupted');
    world.write({ 'locked-2': '' });
    note({ type: 'turn_aborted' });
    await isPutBack('locked-2');
    await send(world, 'Stop', {});
    world.write({ 'locked-by-user': '' });

    await start('server');
    note({ state: { command_sessions: { sessions: { 7: { status: 'Running' } } } } });
    expect(await send(world, 'Stop', {})).toBeNull();
    world.write({ later: '' });
    note({ type: 'item_completed', item: { id: 'server', exit_code: 0 } });
    await reviewer.deny(await reviewer.next(), 'no');
    await isPutBack('later');

    await start('cut-short');
    world.write({ 'locked-3': '' });
    await send(world, 'SessionEnd', {});
    await isPutBack('locked-3');
    expect(world.exists('locked-by-user')).toBe(true);
  });

  test('has its obstacles named by `doctor`', async () => {
    const world = await useAgentWorld(untrusting);
    const fixes = async () =>
      (await world.airlockJson(['doctor']))[0].agents
        .find(({ name }) => name === 'codex')
        .problems.map(({ fix }) => fix);
    expect(await fixes()).toEqual([expect.stringContaining('trust each hook')]);

    await codex.afterInit(world);
    const trusted = world.read(CONFIG);
    world.write({
      [CONFIG]: `\ufeffapproval_policy = "untrusted"\r\n${trusted}`,
      '.codex/config.toml': '[features]\nhooks = false\n',
    });
    appendFileSync(world.path(CONFIG), 'enabled = false\n');
    expect(await fixes()).toEqual(
      ['switch on', '"on-request"', 'hooks = false'].map((text) => expect.stringContaining(text)),
    );

    world.write({ [CONFIG]: trusted.replace('sha256:', 'sha256:0'), '.codex/config.toml': '' });
    expect(await fixes()).toEqual([expect.stringContaining('trust each hook')]);
  });

  test("pins patches that Codex's own tool turns into exactly the approved bytes", async () => {
    const world = useWorld();
    const files = fc
      .sample(fc.record({ before: trickyFile, after: trickyFile }), { seed: 7, numRuns: 400 })
      .map((sides, at) => ({ ...sides, path: world.path(`file ${at}`) }))
      .filter((file) => (file.before ?? file.after) && exactPatch([file]));
    world.write(Object.fromEntries(files.flatMap(({ path, before }) => (before ? [[path, before]] : []))));
    const result = await world.start(testTool('codex'), ['--codex-run-as-apply-patch', exactPatch(files)])
      .done;
    expect(result).toMatchObject({ status: 0 });
    expect(files.length).toBeGreaterThan(200);
    expect(files.map(({ path }) => (world.exists(path) ? world.read(path) : null))).toEqual(
      files.map(({ after }) => after?.toString() ?? null),
    );
  });
});
