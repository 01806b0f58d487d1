import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from './machine';

const FENCED = /^ *(```+|~~~+)(.*)\n([^]*?)^ *\1$/gm;

export const readProjectFile = (path) => readFileSync(join(projectRoot, path), 'utf8');

/** The files beneath a folder of the project whose names match. */
export const projectFiles = (folder, name): string[] =>
  readdirSync(join(projectRoot, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === 'node_modules' ? [] : projectFiles(path, name);
    return name.test(entry.name) ? [path] : [];
  });

function readPage(path) {
  const whole = readProjectFile(path);
  const blocks = [...whole.matchAll(FENCED)].map(({ 2: fence, 3: text, index }) => {
    const [language, ...words] = fence.trim().split(' ');
    const marks: Record<string, string> = Object.fromEntries(words.map((word) => word.split('=')));
    return { at: `${path}:${whole.slice(0, index).split('\n').length}`, language, marks, text };
  });
  return { path, blocks, prose: whole.replace(FENCED, '') };
}

/** docs/architecture.md says what the marks on a fence mean. */
export const pages = [
  'README.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  'media/listing.md',
  ...projectFiles('docs', /\.md$/),
  ...['server', 'extension', 'test'].flatMap((folder) => projectFiles(folder, /^README\.md$/)),
].map(readPage);
export const blocks = pages.flatMap((page) => page.blocks);

/** The text of the block with this `id`. */
export const example = (id) => blocks.find(({ marks }) => marks.id === id)!.text;

/** The shell blocks that no test takes by name, each with the output that the page shows for it. */
export const stepsOf = (page) =>
  page.blocks.flatMap((block, index) => {
    if (block.language !== 'sh' || block.marks.id) return [];
    const next = page.blocks[index + 1];
    return [{ ...block, output: next && 'output' in next.marks ? next : undefined }];
  });

/** What the prose has between backticks, and each line of a shell block. */
export const codeOf = (page): string[] => [
  ...[...page.prose.matchAll(/`([^`]+)`/g)].map(([, code]) => code.replace(/\s+/g, ' ')),
  ...page.blocks.flatMap(({ language, text }) => (language === 'sh' ? text.trim().split('\n') : [])),
];
