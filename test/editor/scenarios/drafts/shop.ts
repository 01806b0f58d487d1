import { onTestFinished } from 'vitest';
import { startScriptedModel } from '../../../support/scripted-model';

export const SHOP = {
  'README.md': '# Corner shop\n\n`total(items)` adds up a cart, with TAX on top.\n',
  'package.json': '{ "private": true, "type": "module", "scripts": { "test": "node test/cart.test.js" } }\n',
  'src/tax.js': 'export const TAX = 0.2;\n',
  'src/cart.js': `import { TAX } from './tax.js';

export function total(items) {
  const net = items.reduce((sum, item) => sum + item.price, 0);
  return net * (1 + TAX);
}
`,
  'test/cart.test.js': `import assert from 'node:assert';
import { total } from '../src/cart.js';

assert.equal(total([{ price: 5, quantity: 1 }]), 6);
`,
};

/** What a shell shows when it waits for a line. */
export const SHELL_PROMPT = /[#$]\s*$/;

/** Puts the shop back as it was committed when the test ends. */
export function useShop({ world }) {
  onTestFinished(() => {
    world.git('checkout', '-q', '.');
    world.git('clean', '-qfd', '--exclude=.airlock');
  });
}

/** The files that differ from the commit, apart from the policy. */
export const changedIn = (world) => world.git('status', '--short', '--', '.', ':!.airlock');

/** Starts a scripted model, and gives it with the variables that lead Claude Code to it. */
export async function useModel(steps) {
  const model = await startScriptedModel(steps);
  onTestFinished(model.close);
  const env = {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'made-up-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  return { model, env };
}
