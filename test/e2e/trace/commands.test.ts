import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { findProgram, needs, projectRoot, requires } from '../../support/machine';
import { MARKUP, recordSample } from '../../support/trace/sample';
import { events, useStore } from '../../support/trace/store';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess();

async function useRecorded() {
  const world = useWorld({ 'src/cart.ts': '' });
  const { store, workspace, files, start } = useStore({
    state: world.airlockHome,
    workspace: world.workspace,
  });
  await recordSample(store, workspace, 's1', Date.parse('2026-03-01T09:30:00Z'));
  await start('s2', { task: 'other' });
  await store.append(workspace, 's2', ...events.allowed('call-9', 'read', 'README.md'));
  return { world, files };
}

test('calls are listed, and found by session, task, time, path and host', async () => {
  const { world } = await useRecorded();
  const found = async (flags, options?) =>
    (await world.airlockJson(['trace', ...flags], options)).map(({ id }) => id.slice(5)).join('');
  expect(await found([])).toBe('123456789');
  expect(await found(['--session', 's2'])).toBe('9');
  expect(await found(['--task', 'discounts', '--outcome', 'Denied'])).toBe('45');
  expect(await found(['--since', '2026-03-01 09:30:20', '--until', '2026-03-01T09:31:00Z'])).toBe('67');
  expect(await found(['--since', '1h'])).toBe('9');
  expect(await found(['--path', 'src/'])).toBe('136');
  expect(await found(['--path', 'cart.ts'], { cwd: world.path('src') })).toBe('16');
  expect(await found(['--path', '..'])).toBe('134689');
  expect(await found(['--path', '/'])).toBe('134689');
  expect(await found(['--host', 'null'])).toBe('');
  expect(await found(['--host', 'Example.NET'])).toBe('7');
  expect(await found(['--host', 'ample.net'])).toBe('');

  const [call] = await world.airlockJson(['trace', '--action', 'write']);
  const fields =
    'id time session user agent task conversation sandbox parent level action target effect rule policy outcome accesses';
  expect(Object.keys(call)).toEqual(expect.arrayContaining(fields.split(' ')));

  const { stdout } = await world.airlock(['trace']);
  expect(stdout).toContain('2026-03-01 09:30:13  call-4  denied         read    .env  (no-secrets)');
  expect(stdout).toContain('\\u001b[2J\\u202e');
  expect(await world.airlock(['trace', '--since', 'noon'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('such as 90m'),
  });
  expect(await world.airlock(['trace', '--session', 'gone'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no trace of session gone'),
  });
});

test('verify exits 1 and says where', async () => {
  const { world, files } = await useRecorded();
  expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  writeFileSync(files.events, readFileSync(files.events, 'utf8').replace('src/cart.ts', 'src/card.ts'));
  const { status, stdout } = await world.airlock(['trace', 'verify']);
  expect(status).toBe(1);
  expect(stdout).toContain(`${files.events}:3: event 3 was changed`);
  expect(await world.airlockJson(['trace', 'verify', '--session', 's2'])).toMatchObject([
    { ok: true, events: 3 },
  ]);
});

test('an export says where it left a damaged line out', async () => {
  const { world, files } = await useRecorded();
  expect((await world.airlock(['trace', 'export'])).stderr).toBe('');
  writeFileSync(files.events, readFileSync(files.events, 'utf8').replace('src/cart.ts', '"'));
  expect(await world.airlock(['trace', 'export'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('Damaged lines of s1 were left out'),
  });
});

test('stats total the denials, approvals, waiting and new hosts', async () => {
  const { world } = await useRecorded();
  expect(await world.airlockJson(['trace', 'stats'])).toMatchObject([
    {
      calls: 9,
      denied: 2,
      denials: { 'no-secrets': 2, '(default)': 1 },
      approvalRate: 1,
      waited: { total: 21_000 },
      newHosts: ['api.example.com', 'metrics.example.net'],
      failedTeardowns: 0,
    },
  ]);
  expect((await world.airlock(['trace', 'stats'])).stdout).toMatch(/Waiting time +21 s/);
});

test('stats leave out the sessions and alerts of calls that a filter leaves out', async () => {
  const { world } = await useRecorded();
  const [stats] = await world.airlockJson(['trace', 'stats', '--path', 'README.md']);
  expect(stats).toMatchObject({ calls: 1, sessions: 1, newHosts: [] });
  expect(stats.alerts).toEqual({});
  const [reached] = await world.airlockJson(['trace', 'stats', '--host', 'api.example.com']);
  expect(reached.alerts).toEqual({ 'new-host': 2 });
});

test('an export has the stored bytes, or the events of the calls that were asked for', async () => {
  const { world, files } = await useRecorded();
  expect((await world.airlock(['trace', 'export', '--session', 's1'])).stdout).toBe(
    readFileSync(files.events, 'utf8'),
  );
  const some = await world.airlockJson(['trace', 'export', '--host', 'api.example.com']);
  expect(some.map(({ type }) => type).join(' ')).toBe('session call accesses alert alert outcome');
});

test.runIf(existsSync('/dev/full'))('output that cannot be written is a failure', async () => {
  const { world } = await useRecorded();
  const line = '"$0" "$1" trace export > /dev/full';
  expect(await world.start('sh', ['-c', line, process.execPath, airlockBin]).done).toMatchObject({
    status: 2,
    stderr: 'airlock: the disk is full (ENOSPC)\n',
  });
});

describe('the HTML report', () => {
  requires(needs.program('chromium'), needs.offline());

  test("opens on the first problem, loads nothing, and keeps an agent's text as text", async () => {
    const { world } = await useRecorded();
    await world.airlock(['trace', 'export', '--task', 'discounts', '--output', 'report.html']);
    expect(statSync(world.path('report.html')).mode & 0o777).toBe(0o600);
    expect(world.read('report.html')).not.toContain('fake123');

    const browser = await chromium.launch({ executablePath: findProgram('chromium'), env: world.env });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const noise = [];
    page.on('console', (message) => noise.push(message.text()));
    await page.goto(pathToFileURL(world.path('report.html')).href);

    expect(await page.locator('.calls > details[open] > summary').innerText()).toMatch(
      /denied\s+read\s+\.env/,
    );
    expect([await page.title(), await page.locator('h1').innerText()]).toEqual(['discounts', 'discounts']);
    expect(await page.locator('.digest').innerText()).toMatch(
      /Changed\s+src\/cart\.ts \+1 −1[^]*failed with exit 1/,
    );
    expect(await page.locator('.lane > span').allInnerTexts()).toEqual([
      'claude-code',
      'claude-code/Explore',
    ]);
    expect(await page.locator('.alerts').innerText()).toContain(
      '.env was refused to Read, and then tried with cat.',
    );
    expect(await page.locator('summary.row').last().innerText()).toContain(MARKUP.slice(0, 37));
    expect(await page.locator('img, script').count()).toBe(0);

    await page.locator('.mark.waiting').click();
    expect(await page.locator('.call:visible').last().innerText()).toMatch(
      /modified by dev after 21 s[^]*Landed[^]*1 - discount/,
    );
    await page.screenshot({ path: `${projectRoot}/.cache/screenshots/trace-report.png`, fullPage: true });
    expect(noise).toEqual([]);

    await page.evaluate(() =>
      document.body.append(Object.assign(new Image(), { src: 'http://127.0.0.1:9/' })),
    );
    await expect.poll(() => noise.join()).toContain('Content Security Policy');
  });
});
