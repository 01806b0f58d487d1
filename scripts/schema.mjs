// Fails where the JSON Schema is not the one that the policy format gives. `--write` rewrites it.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from './lib/shell.mjs';

const { outputFiles } = await build({
  entryPoints: [join(root, 'policy-schema/schema.ts')],
  bundle: true,
  format: 'esm',
  write: false,
});
const source = Buffer.from(outputFiles[0].contents).toString('base64');
const { toJsonSchema } = await import(`data:text/javascript;base64,${source}`);

const path = join(root, 'policy-schema/policy.schema.json');
const current = `${JSON.stringify(toJsonSchema(), null, 2)}\n`;

if (process.argv.includes('--write')) {
  writeFileSync(path, current);
} else if (!existsSync(path) || readFileSync(path, 'utf8').replaceAll('\r\n', '\n') !== current) {
  console.error('policy-schema/policy.schema.json is out of date. Run `npm run schema`.');
  process.exitCode = 1;
}
