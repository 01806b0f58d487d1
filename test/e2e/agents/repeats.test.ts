import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { sendLine, startLine, useHookedWorld } from '../../support/agents/hook-lines';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

runInThisProcess();

let time = 1_800_000_000_000;

/** One of Copilot's calls, in both of its dialects. */
function messages(world, toolName, toolArgs) {
  const timestamp = time++;
  const camel = { sessionId: 'talk', timestamp, cwd: world.workspace, toolName, toolArgs };
  const pascal = {
    hook_event_name: 'PreToolUse',
    session_id: 'talk',
    timestamp: new Date(timestamp).toISOString(),
    cwd: world.workspace,
    tool_name: { edit: 'Edit', bash: 'Bash' }[toolName] ?? toolName,
    tool_input: toolArgs,
  };
  return {
    camel,
    own: () => sendLine(world, 'copilot', 'preToolUse', camel),
    other: (more = {}) => sendLine(world, 'claude-code', 'PreToolUse', { ...pascal, ...more }),
    report: (ran = toolArgs) =>
      sendLine(world, 'copilot', 'postToolUse', {
        ...camel,
        toolArgs: ran,
        toolResult: { resultType: 'success' },
      }),
  };
}

const allowed = { permissionDecision: 'allow' };
function denied(text) {
  const denial = { permissionDecision: 'deny', permissionDecisionReason: expect.stringContaining(text) };
  return { ...denial, hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } };
}

describe('a message that comes again', () => {
  requires(needs.bubblewrap());

  test('is one call and one review, and never takes effect twice', async () => {
    const world = await useHookedWorld(['copilot', 'claude-code'], { list: 'a\n' }, [
      { name: 'free', effect: 'allow', write: 'count' },
    ]);
    const reviewer = await useReviewer(world);

    const edit = messages(world, 'edit', { path: world.path('list'), old_str: 'a\n', new_str: 'a\nb\n' });
    const atOnce = Promise.all([edit.own(), edit.own(), edit.other()]);
    await reviewer.approve(await reviewer.next());
    const [{ modifiedArgs }] = await atOnce;
    const pinned = { ...allowed, modifiedArgs };
    expect(await atOnce).toEqual([pinned, pinned, pinned]);
    expect(await edit.own()).toEqual(pinned);
    world.write({ list: 'a\nb\n' });
    expect(await edit.own()).toEqual(denied('not carried out again'));
    await edit.report(modifiedArgs);

    const mail = messages(world, 'post-send', { to: 'a@example.com' });
    const asked = mail.own();
    await reviewer.approve(await reviewer.next(), { args: { to: 'b@example.com' } });
    const changed = await asked;
    expect(changed.additionalContext).toContain('the user changed');
    expect(await mail.other({ tool_input: changed.modifiedArgs })).toEqual({
      ...changed,
      additionalContext: undefined,
    });
    await mail.report(changed.modifiedArgs);
    expect([await mail.own(), await mail.other()]).toEqual(Array(2).fill(denied('not carried out again')));

    const second = messages(world, 'post-send', { to: 'a@example.com' });
    const askedAnew = second.own();
    await reviewer.deny(await reviewer.next(), 'once is enough');
    expect([await askedAnew, await second.own(), await second.other()]).toEqual(
      Array(3).fill(denied('once is enough')),
    );

    const shell = messages(world, 'bash', { command: 'echo ran >> count' });
    const statuses = [];
    for (const send of [shell.own, shell.other])
      statuses.push((await world.start('sh', ['-c', (await send()).modifiedArgs.command]).done).status);
    expect([statuses, world.read('count')]).toEqual([[0, 125], 'ran\n']);

    const calls = await world.airlockJson(['trace']);
    expect(calls.map(({ tool, outcome }) => `${tool} ${outcome}`)).toEqual([
      'edit executed',
      'post-send modified',
      'post-send denied',
      'bash executed',
    ]);
  });

  test('keeps its review while any hook waits, and is asked anew once none did', async () => {
    const world = await useHookedWorld(['copilot', 'claude-code']);
    const reviewer = await useReviewer(world);
    async function waitingHook({ camel }) {
      const { child } = startLine(world, 'copilot', 'preToolUse', camel, { detached: true });
      return { review: await reviewer.next(), stop: () => process.kill(-child.pid, 'SIGKILL') };
    }

    const mail = messages(world, 'post-send', {});
    const first = await waitingHook(mail);
    const copy = mail.other();
    // Nothing shows that the copy has arrived, but a later message's answer makes it likely.
    await messages(world, 'view', { path: world.workspace }).own();
    await delay(2000);
    first.stop();
    await messages(world, 'view', { path: world.workspace }).own();
    await reviewer.approve(first.review);
    expect(await copy).toEqual(allowed);

    const other = messages(world, 'post-recall', {});
    (await waitingHook(other)).stop();
    await expect.poll(() => reviewer.list()).toEqual([]);
    const retried = other.own();
    await reviewer.approve(await reviewer.next());
    expect(await retried).toEqual(allowed);
  });
});

test("Copilot's joined names are read strictly, and its nested subagents share one session", async () => {
  const servers = { mcpServers: { db: {}, 'db-prod': {} } };
  const world = await useHookedWorld(['copilot'], { '.mcp.json': JSON.stringify(servers) }, [
    { name: 'db', effect: 'allow', tool: 'db/*' },
    { name: 'prod', effect: 'deny', tool: 'db-prod/*' },
    { name: 'odd', effect: 'deny', tool: 'copilot/create' },
  ]);
  const send = (tool, args = {}, more = {}) =>
    sendLine(world, 'copilot', 'preToolUse', { ...messages(world, tool, args).camel, ...more });
  const inside = (id, parentAgentId) => ({ sessionId: id, agentId: id, agentType: 'explore', parentAgentId });

  expect(await send('db-prod-drop')).toEqual(denied('rule prod'));
  expect(await send('db-list-all', {}, inside('child', 'talk'))).toEqual(allowed);
  expect(await send('db-list-all', {}, inside('grandchild', 'child'))).toEqual(allowed);
  expect(await send('write_bash', { shellId: '0', input: 'ls' })).toEqual(denied('outside the sandbox'));
  expect(await send('web_fetch', { url: 'http://127.0.0.1:9/' })).toMatchObject({
    permissionDecision: 'deny',
  });
  expect(await send('create', { path: 7 })).toMatchObject(denied('unexpected arguments'));
  expect(await sendLine(world, 'copilot', 'preToolUse', '{')).toEqual(denied('not valid JSON'));
  const calls = await world.airlockJson(['trace']);
  expect(calls.slice(0, 3)).toMatchObject([
    { agent: 'copilot', target: 'db-prod/drop' },
    ...Array(2).fill({ agent: 'copilot/explore', target: 'db/list-all', session: calls[0].session }),
  ]);
  expect(calls[4]).toMatchObject({ action: 'net' });

  world.write({ '.github/copilot/settings.json': '{"disableAllHooks": true}' });
  const { problems } = (await world.airlockJson(['doctor']))[0].agents.find(({ name }) => name === 'copilot');
  expect(problems).toEqual([
    { message: 'Its hooks are switched off.', fix: expect.stringContaining('.github') },
  ]);
  await world.airlock(['uninstall']);
  expect(world.exists('~/.copilot/hooks/airlock.json')).toBe(false);
});
