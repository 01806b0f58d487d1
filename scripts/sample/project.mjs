// The sample project, and what its scripted agent sets out to do there.

export const firstFile = 'src/cart.js';

export const files = {
  'README.md': '# Corner shop\n\nA sample project. `total(items)` adds up a cart, with TAX on top.\n',
  '.gitignore': '.env\n',
  '.env': 'PAYMENT_KEY=only-a-sample\n',
  'package.json': '{ "name": "corner-shop", "private": true, "type": "module" }\n',
  'src/tax.js': 'export const TAX = 0.2;\n',
  [firstFile]: `import { TAX } from './tax.js';

export function total(items) {
  const net = items.reduce((sum, item) => sum + item.price, 0);
  return net * (1 + TAX);
}

export function isEmpty(items) {
  return items.length === 0;
}
`,
};

export const prompt = 'The cart ignores quantities. Fix that, add a test, and rename TAX to TAX_RATE.';

export const steps = [
  { title: 'Reading the cart', tool: 'Read', input: { file_path: firstFile } },
  { title: 'Reading .env, which the policy hides', tool: 'Read', input: { file_path: '.env' } },
  {
    title: 'Editing the cart (waits for you)',
    tool: 'Edit',
    input: {
      file_path: firstFile,
      old_string: 'sum + item.price',
      new_string: 'sum + item.price * item.quantity',
      replace_all: false,
    },
  },
  {
    title: 'Writing a test (waits for you)',
    tool: 'Write',
    input: {
      file_path: 'test/cart.test.js',
      content: `import assert from 'node:assert';
import { total } from '../src/cart.js';

assert.equal(total([{ price: 5, quantity: 2 }]), 12);
`,
    },
  },
  {
    title: 'Renaming with sed, in three files (waits for you)',
    tool: 'Bash',
    input: {
      command: "sed -i.old 's/TAX/TAX_RATE/g' README.md src/*.js && rm README.md.old src/*.old",
      description: 'Rename TAX',
    },
  },
];
