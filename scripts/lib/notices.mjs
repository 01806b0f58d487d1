import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './shell.mjs';

/** For a package that only names the MIT licence and its author. Airlock's own licence has the same terms. */
const mitLicence = (author) =>
  readFileSync(join(root, 'LICENSE'), 'utf8')
    .trim()
    .replace(/^Copyright .*/m, `Copyright (c) ${author}`);

/** The licence of each package that these esbuild results took code from. */
export function notices(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const sections = [...folders]
    .sort((a, b) => a.localeCompare(b))
    .map((folder) => {
      const { name, version, license, author } = JSON.parse(
        readFileSync(join(folder, 'package.json'), 'utf8'),
      );
      const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
      const read = (file) => readFileSync(join(folder, file), 'utf8').trim();
      // A package with no such file has its licence at the end of its README.
      const texts =
        files.length > 0 ? files.map(read) : (/^[# ]*Licen[cs]e[^]*/im.exec(read('README.md')) ?? []);
      if (texts.length === 0 && license === 'MIT' && typeof author === 'string')
        texts.push(mitLicence(author));
      return [`${name} ${version} (${license})`, ...texts].join('\n\n');
    });
  return `${sections.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
