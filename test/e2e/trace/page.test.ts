import { expect, test } from 'vitest';
import { useTracePage } from '../../support/trace/page';
import { MARKUP, recordSample } from '../../support/trace/sample';
import { events, useStore } from '../../support/trace/store';

const open = useTracePage();
const SELECTED = '.row[aria-selected=true]';
const DETAILS = '[role=tabpanel]';

async function openSample(destination?) {
  const made = useStore();
  await recordSample(made.store, made.workspace, 's1', Date.parse('2026-03-01T09:30:00Z'));
  const opened = await open(made, destination);
  await opened.page.locator(SELECTED).waitFor();
  return { ...made, ...opened };
}

test('a past session opens on its first problem, and one selection ties timeline, list and details', async () => {
  const { page, expectText, told, complaints } = await openSample();
  await expectText('.counts').toBe('8 calls ✓4 executed ✎1 modified ◐1 partly denied ✕2 denied');
  await expectText('.digest').toBe(
    [
      'Asked Add a discount to the cart total Run the tests',
      'Changed src/cart.ts +1 −1',
      'Ran ◐API_TOKEN=[redacted] npm test failed with exit 1, partly denied',
      'Refused read .env run cat .env net metrics.example.net:443',
      'Reached api.example.com',
    ].join(' '),
  );
  await expectText(SELECTED).toContain('denied read .env');
  await expectText(DETAILS).toContain('Secrets stay with people.');
  expect(await page.locator('.lane:nth-child(2) .cursor').count()).toBe(1);

  await page.locator('.mark.waiting').click();
  await expectText(SELECTED).toContain('modified write src/cart.ts waited 21 s');
  await expectText(DETAILS).toMatch(/modified by dev after 21 s.*Proposed.*0\.9.*Landed.*1 - discount/);
  await page.getByRole('button', { name: '.airlock/policy.yaml:2' }).first().click();
  await page.getByRole('button', { name: 'Undo' }).click();
  await expect
    .poll(() => told)
    .toMatchObject([{ source: '.airlock/policy.yaml:2' }, { type: 'undo', call: 'call-6' }]);

  await page.getByRole('listbox').press('End');
  await expectText(DETAILS).toContain(`${MARKUP.slice(0, 37)}\\u001b[2J\\u202e`);
  expect(await page.locator('img').count()).toBe(0);
  await page.getByRole('listbox').press('Home');
  await page.getByRole('listbox').press('ArrowDown');
  await expectText(SELECTED).toContain('executed read src/cart.ts');
  expect(complaints).toEqual([]);
});

test('a later undo neither stretches the timeline nor makes the session live', async () => {
  const { page, expectText, add, follow } = await openSample({ session: 's1', call: 'call-6' });
  follow();
  await add({ type: 'undo', call: 'call-6', user: 'dev', paths: ['src/cart.ts'] });
  await expectText('.row.notice').toContain('dev took back the changes to src/cart.ts.');
  await expectText(DETAILS).toContain('Its changes were taken back.');
  await expectText('.axis').toContain('1 min 11 s');
  await expectText('.heading button').toBe('Redo');
  expect(await page.locator('.live').count()).toBe(0);
});

test('filters keep the matching calls under their prompts', async () => {
  const { page, expectText } = await openSample();
  const TARGETS = '.row .text';
  await page.getByRole('button', { name: '2 denied' }).click();
  await expectText(TARGETS).toBe('Add a discount to the cart total\n.env\ncat .env');
  await page.getByRole('button', { name: '1 partly denied' }).click();
  // The call that was selected is filtered out.
  await expectText('.heading').toContain('npm test');
  await page.getByRole('button', { name: '8 calls' }).click();
  await page.getByLabel('Action').selectOption('net');
  await expectText(TARGETS).toBe('Run the tests\nAPI_TOKEN=[redacted] npm test');

  await page.getByRole('tab', { name: 'Files' }).click();
  await page.locator(DETAILS).getByRole('button', { name: 'src/cart.ts' }).click();
  await expectText(TARGETS).toBe('Add a discount to the cart total\nsrc/cart.ts\nsrc/cart.ts');
  await page.getByRole('searchbox', { name: 'Search' }).fill(' 1 - DISCOUNT');
  await expectText('.row.call').toMatch(/^[^\n]*modified write[^\n]*$/);
  await page.getByRole('searchbox', { name: 'Host' }).fill('example');
  await expectText('[role=status]').toBe('Nothing matches.');

  await page.getByRole('tab', { name: 'Files' }).press('ArrowRight');
  await expectText(DETAILS).toBe('Hosts Done Denied metrics.example.net 1 api.example.com net');
  await page.getByRole('button', { name: '4 alerts' }).click();
  await page.getByRole('button', { name: 'run cat .env' }).first().click();
  await expectText(SELECTED).toContain('cat .env');
});

test('a range on the timeline filters and is zoomed to, and a reload keeps the place', async () => {
  const { page, expectText, told, complaints } = await openSample();
  const { x, y, width } = await page.locator('.lane svg').first().boundingBox();
  const ticks = () => page.locator('.tick').allTextContents();
  expect(await ticks()).toContain('09:30:30');
  // These are the seconds from 11.5 to 17.5 of the session's 71.
  await page.mouse.move(x + (width * 11.5) / 71, y + 2);
  await page.mouse.down();
  await page.mouse.move(x + (width * 17.5) / 71, y + 2, { steps: 3 });
  await page.mouse.up();
  await expectText('.row.call .text').toBe('Explore\n.env\ncat .env');
  await page.getByRole('button', { name: 'Zoom in' }).click();
  await expect.poll(ticks).toContain('09:30:13');
  await page.locator('.mark.denied').last().click();
  await expectText(SELECTED).toContain('cat .env');

  await page.reload();
  await expectText(SELECTED).toContain('cat .env');
  await expectText('.row.call .text').toBe('Explore\n.env\ncat .env');
  await expect.poll(ticks).toContain('09:30:13');
  await page.getByRole('button', { name: 'Show the whole session' }).click();
  await page.getByRole('button', { name: /from 09:30:11/ }).click();
  await expect.poll(() => page.locator('.row.call').count()).toBe(8);
  await expectText('.length').toBe('1 min 11 s');
  await page.getByRole('button', { name: 'Export' }).click();
  await expect.poll(() => told).toEqual([{ type: 'export', session: 's1' }]);
  expect(complaints).toEqual([]);
});

test('in a small window the header leaves most of the room to the calls', async () => {
  const { page } = await openSample();
  await page.evaluate(() => (document.body.style.font = '13px/1.45 sans-serif'));
  await page.setViewportSize({ width: 520, height: 480 });
  expect((await page.locator('.top').boundingBox()).height).toBeLessThan(160);
  expect(await page.locator('.top').evaluate((top) => top.scrollWidth)).toBeLessThanOrEqual(520);
});

test('it opens on the call that was asked for, and the picker leads to other sessions', async () => {
  const { page, expectText, start, follow } = await openSample({ session: 's1', call: 'call-7' });
  await expectText(DETAILS).toMatch(
    /Run the tests Connections metrics\.example\.net:443 1 connection · 1 refused.*api\.example\.com:443 1 connection.*47\.1 KiB received.*41 passed/,
  );
  follow();
  await start('s2', { task: 'later' });
  await page.getByRole('combobox', { name: 'Session' }).selectOption('s2');
  await expectText('.identity').toContain('later');
  await expectText('[role=status]').toBe('No calls yet.');
});

test('a live session is followed until the person scrolls back', async () => {
  const made = useStore();
  const { page, expectText, follow } = await open(made);
  follow();
  const read = (from, amount) =>
    made.add(
      Array.from({ length: amount }, (_, index) =>
        events.allowed(`c${from + index}`, 'read', `file-${from + index}`),
      ).flat(),
    );
  await expectText('.message').toContain('No agent has worked here yet');
  await made.start();
  await read(0, 500);
  await expectText(SELECTED).toContain('file-499');
  await made.add(events.call('asks', 'write', 'a.ts', { effect: 'ask' }), events.review('asks'));
  await expectText(SELECTED).toContain('a.ts waiting for a person');
  expect(await page.getByRole('option').count()).toBeLessThan(80);

  await page.getByRole('listbox').hover();
  await page.mouse.wheel(0, -3000);
  await page.getByRole('button', { name: 'Follow', pressed: false }).waitFor();
  await made.add(events.answer('asks', 'approved'), events.outcome('asks'));
  await read(500, 100);
  await expectText('.counts').toContain('601 calls');
  await expectText(DETAILS).toContain('approved by dev');
  await expectText('.list').toContain('file-370');

  await page.getByRole('button', { name: 'Follow' }).click();
  await expectText(SELECTED).toContain('file-599');
});

test("a subagent's late call sits under its own prompt", async () => {
  const made = useStore();
  const prompt = (id) => ({ type: 'prompt', prompt: id, text: `prompt ${id}` });
  const read = (id, under) => events.allowed(id, 'read', id, { prompt: under });
  await made.add(prompt('1'), read('a', '1'), prompt('2'), read('b', '2'), read('c', '1'), read('d', '2'));
  const { expectText } = await open(made);
  await expectText('.row .text').toBe('prompt 1\na\nprompt 2\nb\nprompt 1\nc\nprompt 2\nd');
});
