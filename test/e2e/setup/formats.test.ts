import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { formats } from '../../../scripts/formats/formats.mjs';
import { openSite } from '../../../scripts/formats/site.mjs';
import { projectRoot } from '../../support/machine';

const ONLY_INFO = /^(\S+ info .*\n)*$/;
const folder = join(projectRoot, 'test/fixtures/formats');
const samples = readdirSync(folder).map((name) => [
  name,
  JSON.parse(readFileSync(join(folder, name), 'utf8')),
]);

test('each stored format has a sample', () => {
  const sampled = new Set(samples.flatMap(([, sample]) => Object.keys(sample.formats)));
  expect(Object.keys(formats).filter((name) => !sampled.has(name))).toEqual([]);
});

describe.each(samples)('this build opens the sample %s', (_, sample) => {
  let site;
  beforeAll(async () => {
    site = await openSite(join(projectRoot, 'dist'), sample);
  });
  afterAll(() => site.close());

  test.each(Object.keys(sample.formats))('%s', async (name) => {
    const opened = formats[name].open(site, sample.formats[name]);
    await expect(opened.then(() => 'opened')).resolves.toBe('opened');
  });

  // The daemon logs a record that it cannot read, and goes on without it.
  test('and passes nothing over', () => expect(site.read('../state/run/daemon.log')).toMatch(ONLY_INFO));
});
