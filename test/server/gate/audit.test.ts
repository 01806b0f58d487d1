import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { admitAccess, admitCommand, admitEdit, admitTool, References } from '../../../server/gate';
import { traceFiles } from '../../../server/trace/trace-files';
import { fileEntry } from '../../../server/workspace/files/entries';
import { admitChanges, editOf, useGate } from './gate-world';

const [ARGUMENT, OUTPUT, CONTENT] = ['argument-decoy', 'output-decoy', 'content-decoy'];
const DEFAULTS = { read: 'allow', write: 'allow', run: 'allow', tool: 'allow' };

async function useAudit(rules, more = {}) {
  const gate = await useGate();
  const named = rules.map((rule, index) => ({ name: `r${index}`, ...rule }));
  const policy = { version: 1, defaults: DEFAULTS, rules: named, ...more };
  gate.world.write({ '../state/policy.yaml': JSON.stringify(policy) });
  const { world, services, session } = gate;
  const stored = () =>
    readFileSync(traceFiles(world.folders.state, world.workspace, session.id).events, 'utf8');
  const written = (name) => ({
    path: `${world.workspace}/${name}`,
    before: null,
    after: fileEntry(Buffer.from(`${CONTENT} in ${name}\n`), 0o644),
  });
  return {
    ...gate,
    stored,
    found: () => [ARGUMENT, OUTPUT, CONTENT].filter((text) => stored().includes(text)),
    last: () => services.traces.calls(world.workspace, session.id).at(-1),
    async run(command, files = ['out.txt']) {
      const ruling = await admitCommand(await gate.call({ args: { command } }), command);
      if (!ruling.allowed) return ruling;
      const { call } = ruling;
      await admitChanges(call, files.map(written));
      await call.record({ type: 'outcome', call: call.id, outcome: 'executed', status: 0, output: OUTPUT });
      return ruling;
    },
  };
}

const KEPT = { none: [], input: [ARGUMENT], full: [ARGUMENT, OUTPUT, CONTENT] };

describe.each(['none', 'input', 'full'])('audit: %s', (audit) => {
  test('a command keeps its decision, and no more than the level says', async () => {
    const { run, found, last } = await useAudit([{ effect: 'allow', run: 'vault', audit }]);
    await run(`cd . && vault read ${ARGUMENT} | tail -1`);
    expect(found()).toEqual(KEPT[audit]);
    expect(last()).toMatchObject({ effect: 'allow', outcome: 'executed', accesses: [{ target: 'out.txt' }] });
    expect(last().audit).toBe(audit === 'full' ? undefined : audit);
  });

  test('a denial is recorded, and the agent still hears all of it', async () => {
    const { run, stored, last } = await useAudit([{ effect: 'deny', run: 'vault', audit }]);
    const { reason } = await run(`vault read ${ARGUMENT} && vault list`);
    expect(reason).toContain(ARGUMENT);
    expect(stored().includes(ARGUMENT)).toBe(audit !== 'none');
    expect(last()).toMatchObject({ effect: 'deny', outcome: 'denied', rule: 'r0' });
  });

  test('a frozen session records no more', async () => {
    const { run, stored, last, services, session } = await useAudit([{ run: 'vault', audit }]);
    await services.freezeSession(session, 'a test');
    await run(`vault read ${ARGUMENT}`);
    expect(stored().includes(ARGUMENT)).toBe(audit !== 'none');
    expect(last().outcome).toBe('denied');
  });

  test('a tool that a person approves with other arguments', async () => {
    const gate = await useAudit([{ effect: 'ask', tool: 'crm/*', audit }]);
    const call = await gate.call({ args: { query: ARGUMENT } });
    const ruling = admitTool(call, { server: 'crm', target: 'crm/find', references: new References() });
    const [review] = await gate.reviews();
    expect(review.args).toEqual({ query: ARGUMENT });
    await gate.approve(review, { args: { query: CONTENT } });
    const { note } = await ruling;
    await call.record({ type: 'outcome', call: call.id, outcome: 'modified', note, output: OUTPUT });
    expect(gate.found()).toEqual(KEPT[audit]);
    const { world, services, session } = gate;
    expect(services.traces.call(world.workspace, session.id, call.id).approver).not.toBeNull();
  });

  test('an edit that is denied in its review, and applied later', async () => {
    const gate = await useAudit([{ effect: 'ask', write: 'data', audit }]);
    const edit = editOf([{ path: 'data/a.txt', action: 'write' }], Buffer.from(CONTENT));
    const ruling = admitEdit(await gate.call({ args: { note: ARGUMENT } }), edit);
    const [review] = await gate.reviews();
    await gate.services.reviews.deny(review.id, '');
    await ruling;
    await gate.approve(gate.shelved()[0]);
    expect(readFileSync(`${gate.world.workspace}/data/a.txt`, 'utf8')).toBe(CONTENT);
    expect(gate.found()).toEqual(KEPT[audit].filter((text) => text !== OUTPUT));
  });

  test("a request's path is an argument", async () => {
    const { call, stored, last } = await useAudit([{ effect: 'allow', net: 'example.com', audit }]);
    await admitAccess(await call(), { action: 'net', target: `https://example.com/${ARGUMENT}` });
    expect(stored().includes(ARGUMENT)).toBe(audit !== 'none');
    expect(last().target).toContain('https://example.com');
  });
});

const QUIET = { run: 'vault', audit: 'none' };

test.each([
  ['a fuller rule', [QUIET, { run: 'vault read', audit: 'input' }], 'vault read', 'input'],
  ['a rule without the key', [{ effect: 'allow', run: 'vault read' }, QUIET], 'vault read', 'full'],
  ['a fuller rule that does not match', [QUIET, { run: 'vault list', audit: 'full' }], 'vault read', 'none'],
  ['a condition that fails', [{ ...QUIET, when: { agents: 'nobody' } }], 'vault read', 'full'],
  ['another program beside it', [QUIET], 'vault read; make', 'full'],
  ['a look-alike program', [QUIET], './vault read', 'full'],
  ['a word that cannot be known', [{ run: 'vault read', audit: 'none' }], 'vault $WHAT', 'full'],
  ['a quiet file', [{ read: '*-decoy', audit: 'none' }], 'cat', 'none'],
  ['a quiet file beside another', [{ read: '*-decoy', audit: 'none' }], 'cat other', 'full'],
])('with %s, the fullest level holds', async (_, rules, command, level) => {
  const { run, found } = await useAudit(rules);
  await run(`${command} ${ARGUMENT}`);
  expect(found()).toEqual(KEPT[level]);
});

test("the preset's rules have no say", async () => {
  const { run, found, last } = await useAudit([{ run: 'ls', audit: 'none' }], {
    extends: 'airlock:recommended',
  });
  await run(`ls ${ARGUMENT}`);
  expect(found()).toEqual([]);
  expect(last()).toMatchObject({ rule: 'read-only-commands', target: 'ls …' });
});

test("each file's own rules say whether its diff is recorded", async () => {
  const rules = [QUIET, { write: 'quiet.txt', audit: 'input' }, { write: '*.loud', audit: 'full' }];
  const { run, call, stored } = await useAudit(rules);
  await run('make', ['quiet.txt', 'by-make.txt']);
  await run('vault', ['a.loud', 'by-vault.txt']);
  const files = ['quiet.txt', 'beside.txt'].map((path) => ({ path, action: 'write' }));
  await admitEdit(await call(), editOf(files, Buffer.from('edited\n')));
  const diffed = [...stored().matchAll(/\+\+\+ b\/([\w.-]+)/g)].map(([, name]) => name);
  expect([...new Set(diffed)]).toEqual(['by-make.txt', 'a.loud', 'beside.txt']);
});

test.each([
  [{ trace: { audit: 'full' } }, 'full'],
  [{ trace: { audit: 'input' } }, 'input'],
  [{ rules: [{ name: 'watched', run: 'vault', audit: 'full' }] }, 'full'],
  [{}, 'none'],
])("the machine's %j leaves %s", async (machine, level) => {
  const { run, found, world } = await useAudit([QUIET], { trace: { audit: 'none' } });
  world.write({ [world.folders.machinePolicy]: JSON.stringify({ version: 1, ...machine }) });
  await run(`vault read ${ARGUMENT}`);
  expect(found()).toEqual(KEPT[level]);
});
