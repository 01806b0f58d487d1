import { expect, test } from 'vitest';
import { agentWrite } from '../../support/hooks';
import { startSession, waitingReviews } from '../support/agent';
import { expectCount, expectText } from '../support/workbench';

const cart = `import { TAX } from './tax';

/** The price of a cart, tax included. */
export function total(items) {
  const net = sum(items.map((item) => item.price));
  return net * (1 + TAX);
}

export function isEmpty(items) {
  return items.length === 0;
}

export function describe(items) {
  return \`\${items.length} items\`;
}
`;
const first = (text) => text.replace('item.price', 'item.price * item.quantity');
const second = (text) => text.replace('items.length === 0', 'countUnits(items) === 0');
const third = (text) => text.replace('items.length} items', 'countUnits(items)} items');
const helper = `
function countUnits(items) {
  // A line of a cart can hold several of one product.
  return sum(items.map((item) => item.quantity));
}
`;
const lines = 'one\ntwo\nthree\nfour\nfive\nsix\n';

export function inTheFileScenarios(window) {
  test('each hunk is drawn in the file with its own buttons, and the last one answers the review', async () => {
    const { world, ui } = window;
    world.write({ 'src/basket.js': cart });
    await ui.showAirlock();
    await ui.openFile(world.path('src/basket.js'));
    await startSession(world, 'hunks', 'Count quantities in the cart');
    const agent = agentWrite(world, 'src/basket.js', third(second(first(cart))), 'hunks');

    await expectCount(ui.lens('Accept')).toBe(3);
    await expectCount(ui.lens(/Count\squantities.*Prices\sreach\scustomers/)).toBe(1);
    await expect.poll(ui.proposedWords).toContain('* item.quantity');
    await ui.screenshotInEachLook('in-the-file');

    await ui.clickLens('Reject', 1);
    await expectCount(ui.lens('Rejected')).toBe(1);
    await expectCount(ui.lens('Approve the Rest')).toBe(1);
    await ui.clickLens('Accept', 0);
    await expectCount(ui.lens('Accept and Finish')).toBe(1);
    expect(world.read('src/basket.js')).toBe(cart);
    await ui.screenshot('hunks-decided');
    await ui.clickLens('Accept and Finish');
    await agent;
    expect(world.read('src/basket.js')).toBe(third(first(cart)));
    await expectCount(ui.lens(/./)).toBe(0);
  });

  test('new lines that the file cannot show are not approved unseen, and keys decide each hunk', async () => {
    const { world, ui } = window;
    const { keyboard } = ui.page;
    world.write({ 'src/trolley.js': cart });
    await ui.openFile(world.path('src/trolley.js'));
    await startSession(world, 'inline', 'Count quantities in the cart');
    const agent = agentWrite(world, 'src/trolley.js', second(first(cart)) + helper, 'inline');
    await expectCount(ui.lens('Show 5 New Lines')).toBe(1);
    await ui.screenshot('in-the-file-partly');

    await ui.pressAnswer('Alt+y');
    await expectText(ui.editor.locator('.view-line')).toContain('A line of a cart can hold');
    await expectCount(ui.lens('Accept')).toBe(3);
    expect(await waitingReviews(world)).toHaveLength(1);
    await ui.screenshotInEachLook('inline');

    await ui.line('import').click();
    await keyboard.press('Alt+j');
    await expectText(ui.cursor).toContain('Ln 5,');
    await keyboard.press('Alt+Shift+n');
    await expectCount(ui.lens('Rejected')).toBe(1);
    await expectText(ui.editor.locator('.view-line')).not.toContain('item.price * item.quantity');
    await ui.clickLens('Rejected');
    await expectText(ui.editor.locator('.view-line')).toContain('item.price * item.quantity');
    await ui.line('item.price * item.quantity').click();
    await keyboard.press('Alt+Shift+y');
    await expectCount(ui.lens('Accepted')).toBe(1);
    await keyboard.press('Alt+Shift+n');
    await expectCount(ui.lens('Accept and Finish')).toBe(1);
    await keyboard.press('Alt+Shift+y');
    await agent;
    expect(world.read('src/trolley.js')).toBe(first(cart) + helper);
  });

  test('a review takes no focus, and typing does not answer it; unsaved text is saved and merged', async () => {
    const { world, ui } = window;
    world.write({ 'list.txt': lines });
    await ui.openFile(world.path('list.txt'));
    await ui.retype(ui.line('one'), 'mine');
    const agent = agentWrite(world, 'list.txt', lines.replace('six', 'theirs'));
    await expectCount(ui.lens('unsaved changes')).toBe(1);

    await ui.page.keyboard.press('Enter');
    await ui.page.keyboard.type('y ');
    expect(await waitingReviews(world)).toHaveLength(1);
    await ui.tabAction('Approve');
    await ui.confirm('Save and Merge');
    await expectCount(ui.lens('unsaved changes')).toBe(0);
    await ui.tabAction('Approve');
    await agent;
    expect(world.read('list.txt')).toBe('mine\ny \ntwo\nthree\nfour\nfive\ntheirs\n');
  });

  test('a terminal keeps the focus when a review arrives', async () => {
    const { world, ui } = window;
    world.write({ 'focus.txt': lines });
    await ui.openFile(world.path('focus.txt'));
    await ui.command('View: Toggle Terminal');
    const focusedTerminal = ui.page.locator('.xterm textarea:focus');
    await expectCount(focusedTerminal).toBe(1);
    const agent = agentWrite(world, 'focus.txt', lines.replace('two', '2'));
    await expect.poll(ui.proposedWords).toBe('2');
    expect(await focusedTerminal.count()).toBe(1);

    await ui.clickLens('Approve');
    await agent;
    await ui.command('Terminal: Kill the Active Terminal Instance');
    expect(world.read('focus.txt')).toBe(lines.replace('two', '2'));
  });

  test('Approve in the palette takes the review in the file, never one that was set aside', async () => {
    const { world, ui } = window;
    world.write({ 'denied.txt': 'old\n', 'wanted.txt': 'old\n' });
    await ui.openFile(world.path('denied.txt'));
    const denied = agentWrite(world, 'denied.txt', 'new\n');
    await ui.pressAnswer('Alt+n');
    expect((await denied).decision).toBe('deny');
    await ui.openFile(world.path('wanted.txt'));
    const wanted = agentWrite(world, 'wanted.txt', 'new\n');
    await ui.untilAnswerable();
    await ui.command('Airlock: Approve');
    await wanted;
    expect(['denied.txt', 'wanted.txt'].map(world.read)).toEqual(['old\n', 'new\n']);
  });
}
