import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readZip } from '@vscode/vsce/out/zip';
import { beforeAll, describe, expect, test } from 'vitest';
import { needs, projectRoot, requires } from '../../support/machine';

const vsix = join(projectRoot, 'dist', 'airlock.vsix');

describe('the .vsix', () => {
  const isBuilt = requires(needs.file(vsix));
  let files;
  // The reader gives each name in lower case.
  const file = (name) => files.get(join('extension', name).toLowerCase());
  const manifest = () => JSON.parse(file('package.json').toString());
  beforeAll(async () => {
    if (isBuilt) files = await readZip(vsix, () => true);
  });

  test('is under 5 MB, and holds no sources', () => {
    expect(statSync(vsix).size).toBeLessThan(5_000_000);
    expect([...files.keys()].filter((name) => /node_modules|\.tsx?$/.test(name))).toEqual([]);
    expect(JSON.parse(file('dist/daemon.js.map').toString())).not.toHaveProperty('sourcesContent');
  });

  test('has an icon of at least 128 pixels', () => {
    const icon = file(manifest().icon);
    expect(icon.toString('latin1', 1, 4)).toBe('PNG');
    expect(Math.min(icon.readUInt32BE(16), icon.readUInt32BE(20))).toBeGreaterThanOrEqual(128);
  });

  test('has a listing page that says how to begin, with no link that leads nowhere', () => {
    const page = file('readme.md').toString();
    const commands = manifest().contributes.commands.map(({ title }) => title);
    const named = [...page.matchAll(/\*\*Airlock: (.+?)\*\*/g)].map(([, title]) => title);
    expect(named).toContain('Set Up This Folder');
    expect(commands).toEqual(expect.arrayContaining(named));
    // The editor shows a listing's links and pictures only from https.
    expect(page.match(/\]\((?!https:).*?\)/g)).toBeNull();
  });

  test("has its own licence, and each bundled package's", () => {
    expect(file('license.txt').toString()).toContain('MIT License');
    const sections = file('dist/notices.txt')
      .toString()
      .split(/\n-{80}\n\n/);
    const names = sections.map((section) => section.split(' ')[0]);
    expect(names).toEqual(expect.arrayContaining(['yaml', 'zod', 'ws', 'preact', 'vscode-languageclient']));
    const withoutText = sections.filter((section) => !/copyright|permission|licen[cs]e/i.test(section));
    expect(withoutText).toEqual([]);
  });
});
