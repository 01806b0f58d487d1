// node scripts/formats.mjs NAME [--dist FOLDER] [--without FORMAT]...
// Uses a build, and keeps all that it stored as test/fixtures/formats/NAME.json, which every later version must open.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { formats } from './formats/formats.mjs';
import { openSite } from './formats/site.mjs';
import { root } from './lib/shell.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    dist: { type: 'string', default: join(root, 'dist') },
    without: { type: 'string', multiple: true, default: [] },
  },
});
if (positionals.length !== 1) throw new Error('name the sample, as in `node scripts/formats.mjs 0.2.0`');
const dist = resolve(values.dist);
const chosen = Object.entries(formats).filter(([name]) => !values.without.includes(name));

const sample = { formats: {} };
const site = await openSite(dist);
try {
  for (const [name, { make }] of chosen) sample.formats[name] = (await make(site)) ?? null;
  Object.assign(sample, { made: new Date().toISOString(), files: site.files() });
} finally {
  await site.close();
}

const stored = Object.keys(sample.files).flatMap((path) => /^state\/(.*[^/])$/.exec(path)?.[1] ?? []);
const text = `${JSON.stringify(sample, null, 1)}\n`;
const problems = [
  ...stored
    .filter((path) => !chosen.some(([, { files }]) => files.test(path)))
    .map((path) => `${path} has no entry in scripts/formats/formats.mjs`),
  ...chosen
    .filter(([, { files }]) => !stored.some((path) => files.test(path)))
    .map(([name]) => `no ${name} was stored`),
  ...[root, dist, process.execPath].filter((path) => text.includes(path)).map((path) => `it names ${path}`),
];
if (problems.length > 0) throw new Error(problems.join('\n'));
// A sample is never replaced.
writeFileSync(join(root, 'test/fixtures/formats', `${positionals[0]}.json`), text, { flag: 'wx' });
