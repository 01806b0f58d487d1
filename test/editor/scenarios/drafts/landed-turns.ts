import { beforeAll, describe, expect, test } from 'vitest';
import { startStandIn } from '../../../support/drafts';
import { POLICY } from '../../../support/hooks';
import { expectCount, expectText } from '../../support/workbench';
import { changedIn, useShop } from './shop';

export function landedTurnScenarios(window) {
  /** An agent that was started with no draft changes two files, and its turn's review is opened. */
  async function takeTurn(prompt, tax) {
    const { world, ui } = window;
    useShop(window);
    const agent = await startStandIn(world, [], prompt);
    await agent.write('src/tax.js', `export const TAX = ${tax};\n`);
    await agent.write('notes.txt', 'Raised.\n');
    const stopped = agent.stop();
    await ui.showAirlock();
    await ui.clickRow('Reviews', prompt);
    await expectText(ui.threads).toContain('These edits are in your files already');
    expect(changedIn(world)).toBe(' M src/tax.js\n?? notes.txt\n');
    return { agent, stopped };
  }

  describe('a turn whose edits have landed', () => {
    beforeAll(async () => {
      const { world } = window;
      world.write({ [POLICY]: 'version: 1\nextends: [airlock:recommended]\ndefaults: { write: allow }\n' });
      await world.airlock(['policy', 'trust', '--yes']);
    });

    test('goes back with a comment, and is then accepted with one file reverted', async () => {
      const { world, ui } = window;
      const { agent, stopped } = await takeTurn('Raise the tax a little', 0.35);
      await ui.screenshot('landed-turn');
      await ui.comment(ui.line('0.35', ui.proposal), 'That is too much.');
      await ui.tabAction('Send Back to the Agent');
      expect(await stopped).toMatch(/still in the files[^]*src\/tax\.js:1 .*That is too much\./);
      await agent.write('src/tax.js', 'export const TAX = 0.21;\n');
      const stoppedAgain = agent.stop();

      await ui.row('Reviews', 'Round 2').waitFor();
      await ui.clickRow('Reviews', /^notes\.txt/);
      await ui.tabAction('Mark to Revert');
      await expectText(ui.row('Reviews', /^notes\.txt/)).toContain('to revert');
      await ui.clickRow('Reviews', 'Raise the tax a little');
      await ui.tabButton('Accept the Rest, and Revert the Marked Files').waitFor();
      await ui.screenshot('landed-turn-second');
      await ui.tabAction('Accept the Rest, and Revert the Marked Files');
      await stoppedAgain;
      expect([changedIn(world), world.read('src/tax.js')]).toEqual([
        ' M src/tax.js\n',
        'export const TAX = 0.21;\n',
      ]);
      await expectCount(ui.tabs).toBe(0);
    });

    test('is reverted as a whole, even with a comment, and the agent hears why', async () => {
      const { world, ui } = window;
      const { agent, stopped } = await takeTurn('Raise the tax again', 0.45);
      await ui.comment(ui.line('0.45', ui.proposal), 'Not now.');
      await ui.moreAnswers('Revert All');
      await ui.answer('Revert all', 'The law has not changed.');
      await stopped;
      const { told } = await agent.run('true');
      expect(told).toMatch(/reverted your changes[^]*The law has not changed[^]*Not now/);
      expect(changedIn(world)).toBe('');
    });
  });
}
