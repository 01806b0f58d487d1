// Sorts a simple command by what it is for, so that the gate can tell an install's writes from an edit by hand.
// A program that is on none of these lists is a `script`, which could be either.
import { DEPENDENCY_FOLDERS, VENDOR_FOLDER } from '../protocol/dependency-folders';
import { analyse } from './analyse';
import { parseArguments } from './arguments';
import { programName, type SimpleCommand, type Word } from './command';
import { isListed } from './tools';

/**
 * `build`: a package manager, build tool, generator or test runner. `tool`: another program that one of them
 * starts. `code`: an interpreter with its program in the command. `edit`: a utility that writes what it is told
 * to. `named`: one whose operands show all that it writes. `git`: git itself. `inert`: it writes no file.
 */
export type Role = 'build' | 'tool' | 'script' | 'code' | 'edit' | 'named' | 'git' | 'inert';

const BUILDERS =
  'npm pnpm yarn yarnpkg bun deno corepack ncu patch-package lerna nx turbo rush node-gyp electron-rebuild ' +
  'pip pip-sync pipx pipenv uv poetry pdm hatch rye pixi conda mamba micromamba virtualenv venv ensurepip ' +
  'tox nox maturin build setup.py compileall spacy composer bundle bundler gem rake rails go cargo mix dotnet ' +
  'make gmake just task cmake ninja meson bazel gradle gradlew mvn mvnw ' +
  'prisma tsc vite vitest jest mocha next nuxt nuxi astro ng webpack rollup esbuild parcel gatsby svelte-kit ' +
  'expo storybook playwright cypress eslint prettier pytest unittest mypy ruff pre-commit';
const INERT =
  'cd pushd popd true false : echo printf ls pwd cat head tail wc nl cut tr sort diff cmp grep egrep fgrep rg ' +
  'stat du df test [ sleep wait which type whoami uname basename dirname realpath readlink date jq tree file ' +
  'export set unset exit deactivate rm rmdir unlink mkdir kill find';
const EDITORS =
  'ln install rsync tar unzip gunzip patch dd truncate chmod curl wget ed ex vi vim sed awk gawk shx';
const INTERPRETER = /^(python|pypy|node|tsx|ts-node|ruby|perl|php|lua|[a-z]{0,2}sh)[\d.]*$/;
const INLINE_OPTIONS = '-c -e -E -p -r --eval --print';

/** The subcommands after which a package manager runs another program. */
const RUNNERS = new Map(
  Object.entries({
    npm: 'exec x explore',
    pnpm: 'exec dlx',
    yarn: 'exec dlx',
    bun: 'x exec',
    uv: 'run',
    poetry: 'run',
    pipenv: 'run',
    pipx: 'run',
    pdm: 'run',
    conda: 'run',
    bundle: 'exec',
    composer: 'exec',
    go: 'run',
    cargo: 'run',
    deno: 'run',
  }),
);

/** `pip3.12` is `pip`, and `prisma@5` and `pnpm.cjs` are `prisma` and `pnpm`. */
function plainName(program: string): string {
  return programName(program).replace(/(?<=.)(@.*|(-cli)?\.([cm]?js|phar)|(?<=^pip)[\d.]+)$/, '');
}

/** Most commands have one role. One that runs another program has that one's too. */
export function rolesOf({ words, needsNoRule }: Pick<SimpleCommand, 'words' | 'needsNoRule'>): Role[] {
  const [program, ...rest] = words;
  // What a wrapper runs is listed as a command of its own.
  if (needsNoRule) return ['inert'];
  if (!program) return ['code'];
  const name = plainName(program.text);
  if (isListed('npx pnpx bunx uvx', name)) return rolesOfStarted(rest);
  if (INTERPRETER.test(name)) return rolesOfInterpreter(name, rest);
  if (isListed(BUILDERS, name)) return rolesOfBuilder(name, rest);
  if (isListed('source .', name))
    return [/(^|\/)(activate|nvm\.sh)$/.test(rest[0]?.text ?? '') ? 'inert' : 'script'];
  if (name === 'git') return [rest.some(({ text }) => isListed('apply am', text)) ? 'edit' : 'git'];
  if (isListed('cp mv tee touch', name)) return ['named'];
  if (isListed('sed awk gawk', name) && onlyFilters(name, rest)) return ['inert'];
  if (isListed(EDITORS, name)) return ['edit'];
  if (isListed(INERT, name)) return ['inert'];
  const folders = program.text.split('/').slice(0, -1);
  const isInstalled = folders.some(
    (folder) => DEPENDENCY_FOLDERS.includes(folder) || folder === VENDOR_FOLDER,
  );
  return [isInstalled ? 'tool' : 'script'];
}

/** Whether a command's text starts a package manager, a build tool or a test runner. */
export function runsBuildTool(text: string): boolean {
  const analysis = analyse(text);
  return !('limit' in analysis) && analysis.commands.flatMap(rolesOf).includes('build');
}

function onlyFilters(name: string, rest: Word[]): boolean {
  const inPlace = parseArguments(name, rest).options.some((option) => /^(-i|--in-place)/.test(option.name));
  return !inPlace && !rest.some(({ text }) => (name === 'sed' ? /\bw\s/ : />/).test(text));
}

function rolesOfBuilder(name: string, rest: Word[]): Role[] {
  const { operands, options } = parseArguments(name, rest);
  const [subcommand] = operands;
  const evaluates =
    isListed('bun make', name) && options.some((option) => isListed('-e -E --eval', option.name));
  if (evaluates || subcommand?.text === 'eval') return ['tool', 'code'];
  if (!subcommand) return ['build'];
  const after = rest.slice(rest.indexOf(subcommand));
  if (isListed(RUNNERS.get(name), subcommand.text)) return rolesOfStarted(after.slice(1));
  // These take a program or a file in the place of a subcommand, as in `yarn node` and `bun fix.ts`.
  const runsIt = INTERPRETER.test(subcommand.text) || /\.[cm]?[jt]s$/.test(subcommand.text);
  return isListed('yarn pnpm bun deno', name) && runsIt ? rolesOfStarted(after) : ['build'];
}

/** Which options take a value is not known here, so the program is the first word that is a known one. */
function rolesOfStarted(words: Word[]): Role[] {
  const start = words.findIndex(({ text }) => {
    const name = plainName(text);
    return INTERPRETER.test(name) || isListed(`${BUILDERS} ${EDITORS} cp mv tee touch`, name);
  });
  const isOwnOption = ({ text }: Word, index: number): boolean =>
    text.startsWith('-') || !!words[index - 1]?.text.startsWith('-');
  if (start < 0 || !words.slice(0, start).every(isOwnOption)) return ['tool'];
  const roles = rolesOf({ words: words.slice(start) }).map((role) => (role === 'named' ? 'edit' : role));
  return roles.includes('build') ? roles : ['tool', ...roles];
}

function rolesOfInterpreter(name: string, rest: Word[]): Role[] {
  const first = rest.findIndex(({ text }) => !text.startsWith('-'));
  const options = parseArguments(name, first < 0 ? rest : rest.slice(0, first)).options.map(
    (one) => one.name,
  );
  const script = rest[first];
  if (!script) return [options.some((option) => isListed('-V -v --version', option)) ? 'inert' : 'code'];
  if (rest[0]?.text === '-' || options.some((option) => isListed(INLINE_OPTIONS, option))) return ['code'];
  const roles = rolesOf({ words: rest.slice(first) });
  return roles.includes('build') || roles.includes('tool') ? roles : ['script'];
}
