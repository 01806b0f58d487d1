// The sample project, and what its scripted agent sets out to do there.

export const firstFile = 'src/cart.js';

export const files = {
  'README.md': '# Corner shop\n\nEvery total has TAX on top.\n',
  '.gitignore': '.env\n',
  '.env': 'PAYMENT_KEY=only-a-sample\n',
  'package.json': '{ "name": "corner-shop", "private": true, "type": "module" }\n',
  'src/tax.js': 'export const TAX = 0.2;\n',
  [firstFile]: `import { TAX } from './tax.js';

export function total(items) {
  let net = 0;
  for (const item of items) {
    net += item.price;
  }
  return net * (1 + TAX);
}

export function isEmpty(items) {
  return items.length === 0;
}
`,
};

export const prompt = 'The cart ignores quantities. Fix that, add a test, and rename TAX to TAX_RATE.';

const IN_PLACE = process.platform === 'darwin' ? "-i ''" : '-i';

export const steps = [
  { title: 'Reading the cart', tool: 'Read', input: { file_path: firstFile } },
  { title: 'Reading .env, which the policy hides', tool: 'Read', input: { file_path: '.env' } },
  {
    title: 'Editing the cart',
    tool: 'Edit',
    input: {
      file_path: firstFile,
      old_string: 'item.price',
      new_string: 'item.price * item.quantity',
      replace_all: false,
    },
  },
  {
    title: 'Writing a test',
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
    title: 'Renaming with sed, in three files',
    tool: 'Bash',
    input: {
      command: `sed ${IN_PLACE} s/TAX/TAX_RATE/ *.md src/*`,
      description: 'Rename TAX',
    },
  },
  { title: 'Running the test', tool: 'Bash', input: { command: 'node test/cart.test.js' } },
];

export const closing = 'The cart counts quantities now, a new test covers that, and TAX is TAX_RATE.';

/** A script cannot mend code, so it notes what it was told. That is enough to show a second round. */
export const stepAfterComments = (told) => ({
  title: 'Noting your comments in TODO.md',
  tool: 'Write',
  input: { file_path: 'TODO.md', content: `# What the agent was told\n\n${told}\n` },
});

export const closingAfterComments = 'I am only a script, so I wrote your comments in TODO.md.';
