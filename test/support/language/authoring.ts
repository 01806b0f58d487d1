import { Candidate } from '../../../server/language/candidate';
import { Surroundings } from '../../../server/language/surroundings';
import { MISSING, plainText } from '../../../server/config/files';
import { WorkspaceFiles } from '../../../server/policy/lints/idle/workspace-files';

const ROOT = '/imagined/work';
export const ENTRY = `${ROOT}/.airlock/policy.yaml`;
export const USER_ENTRY = '/imagined/state/policy.yaml';

/** The language server too keeps a listing from one keystroke to the next. */
const listings = new WeakMap();

function filesOf(paths) {
  const folders = new Map([['', new Map()]]);
  for (const names of paths.map((path) => path.split('/'))) {
    for (const [depth, name] of names.entries()) {
      const folder = names.slice(0, depth).join('/');
      folders.set(folder, (folders.get(folder) ?? new Map()).set(name, depth < names.length - 1));
    }
  }
  return new WorkspaceFiles(folders);
}

/** A policy's first file, in a workspace that exists on no disk. `files` are its neighbours, by name. */
export function imaginedPage(
  text,
  { files = {}, level = 'staged', tracked = [], present = tracked, entry = ENTRY, servers = {} } = {},
) {
  const state = '/imagined/state';
  const folders = { home: '/imagined/home', config: state, state, machinePolicy: '/imagined/machine.yaml' };
  const surroundings = Object.assign(new Surroundings(folders), {
    level: () => level,
    trackedFiles: async () => tracked,
    files: async () => listings.get(present) ?? listings.set(present, filesOf(present)).get(present),
    tools: () =>
      new Map(Object.entries(servers).map(([name, tools]) => [name, new Map(Object.entries(tools))])),
  });
  const read = (path) => {
    const found = path === entry ? text : files[path.replace(`${ROOT}/.airlock/`, '')];
    return found === undefined ? MISSING : plainText(found);
  };
  const candidate = new Candidate(
    entry,
    { root: ROOT, repository: ROOT, gitFolder: null },
    surroundings,
    read,
  );
  return { ...candidate.files.get(entry), uri: `file://${entry}`, candidate };
}

export const withRules = (...rules) =>
  `version: 1\nrules:\n${rules.map((rule, index) => `  - { name: r${index}, ${rule} }\n`).join('')}`;

export function textIn(text, { start, end }) {
  const lines = text.split(/\r?\n/).slice(start.line, end.line + 1);
  lines.push(lines.pop().slice(0, end.character));
  return lines.join('\n').slice(start.character);
}

/** Where `needle` starts in a text, plus `shift` characters. */
export function positionOf(text, needle, shift = 0) {
  if (!text.includes(needle)) throw new Error(`no ${needle} in the text`);
  const lines = text.slice(0, text.indexOf(needle) + shift).split('\n');
  return { line: lines.length - 1, character: lines.at(-1).length };
}
