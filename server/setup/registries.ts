import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { unlessMissing } from '../support/errors';
import pipDefaultsScript from './pip-defaults.py';

const ANSWER_TIMEOUT_MS = 10_000;

/** Where the user's tools download from, as URLs without a login. */
export interface Registries {
  /** The registries that speak npm's protocol, whose audit is a POST that only reads. */
  npm: string[];
  others: string[];
  /** The workspace's own remotes. */
  git: string[];
}

function urlsIn(text: string): string[] {
  const found = (text.match(/https?:\/\/(?:[^\s/]*@)?[^\s,|'"\\]+/g) ?? [])
    .filter((url) => URL.canParse(url))
    .map((url) => new URL(url));
  return [...new Set(found.map(({ origin, pathname }) => origin + pathname.replace(/\/$/, '')))];
}

/** Gives a tool's output, which is empty where the tool is missing or fails. */
async function answerOf(program: string, args: string[], cwd: string): Promise<string> {
  // Corepack would download a package manager just to ask it.
  const env = { ...process.env, COREPACK_ENABLE_NETWORK: '0' };
  const asked = promisify(execFile)(program, args, { cwd, env, timeout: ANSWER_TIMEOUT_MS });
  asked.child.stdin?.end();
  return asked.then(
    ({ stdout }) => stdout,
    () => '',
  );
}

const linesOf = (text: string, pattern: RegExp): string => text.match(pattern)?.join('\n') ?? '';

async function npmRegistries(home: string): Promise<string> {
  const [npm, ...others] = await Promise.all([
    answerOf('npm', ['config', 'list', '--json'], home),
    answerOf('pnpm', ['config', 'get', 'registry'], home),
    answerOf('yarn', ['config', 'get', 'registry'], home),
  ]);
  return [linesOf(npm, /^\s*"(@[^"]+:)?registry":.*/gm), ...others].join('\n');
}

async function pipIndexes(home: string): Promise<string> {
  const settings = await answerOf('python3', ['-m', 'pip', 'config', 'list'], home);
  const defaults = settings.includes('.index-url=')
    ? ''
    : await answerOf('python3', ['-c', pipDefaultsScript], home);
  return `${defaults}\n${linesOf(settings, /\.(extra-)?index-url=.*/g)}`;
}

async function goProxies(home: string): Promise<string> {
  const [proxies = '', sums = ''] = (await answerOf('go', ['env', 'GOPROXY', 'GOSUMDB'], home)).split('\n');
  return `${proxies} ${sums.replace(/^([\w-]+\.[\w.-]+)$/, 'https://$1')}`;
}

/** Cargo cannot be asked, but it keeps a folder for each index that it has used, named for its host. */
function cargoIndexes(home: string): string {
  const folder = join(process.env.CARGO_HOME ?? join(home, '.cargo'), 'registry', 'index');
  const describe = (name: string): string => {
    const downloads = /"dl"\s*:\s*"([^"{]*)/.exec(
      readFileSync(join(folder, name, 'config.json'), 'utf8'),
    )?.[1];
    return `https://${name.replace(/-[\da-f]+$/, '')} ${downloads}`;
  };
  const names = unlessMissing(() => readdirSync(folder)) ?? [];
  return names.flatMap((name) => unlessMissing(() => describe(name)) ?? []).join('\n');
}

/** Package managers are asked in the home folder, so that settings which came with a clone have no say. */
export async function findRegistries(root: string, home: string): Promise<Registries> {
  const [npm, pip, go, git] = await Promise.all([
    npmRegistries(home),
    pipIndexes(home),
    goProxies(home),
    answerOf('git', ['remote', '-v'], root),
  ]);
  return { npm: urlsIn(npm), others: urlsIn([pip, go, cargoIndexes(home)].join('\n')), git: urlsIn(git) };
}
