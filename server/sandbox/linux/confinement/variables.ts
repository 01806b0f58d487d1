// An agent's process in a draft gets the user's variables, but for those that may be secret. It also gets its own, and
// any that its settings or its command line name, such as the token of one of its MCP servers.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { cannotBeSecret, looksLikeSetting } from '../../environment';
import { ifReachable, tryLstat } from '../../files';
import type { OwnPlaces } from './own-places';

type Variables = Record<string, string>;

const CERTIFICATES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/;
/** Its network is left as it is, and so is the way to its editor. */
const SURROUNDINGS = /^((https?|all|no)_proxy|XDG_(CONFIG|STATE)_HOME|AIRLOCK_HOME|TERM_PROGRAM\w*)$/i;

/** The person may give an agent more settings on its command line, as with `--mcp-config FILE`. */
function filesAmong(args: string[]): string[] {
  return args
    .map((word) => word.replace(/^--[\w-]+=/, ''))
    .filter((word) => isAbsolute(word) && existsSync(word) && statSync(word).isFile());
}

/**
 * The words of a command line and of some files of settings. The paths among them are those that the agent may read:
 * the files on its command line, and what its settings give `airlock mcp --read`.
 */
export function wordsIn(argv: string[], files: string[]): Set<string> {
  const given = filesAmong(argv.slice(1));
  const settings = [...files, ...given.filter((path) => /\.(json|toml|ya?ml)$/i.test(path))];
  const texts = [...argv, ...settings.flatMap((path) => ifReachable(() => readFileSync(path, 'utf8')) ?? [])];
  const patterns = [/[\w.@-]+/g, /(?<="--read",\s{0,40}")\/[^"]+/g];
  return new Set([
    ...given,
    ...texts.flatMap((text) => patterns.flatMap((pattern) => text.match(pattern) ?? [])),
  ]);
}

export function agentVariables(env: Variables, own: OwnPlaces, named: Set<string>): Variables {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) =>
        [own.variables, CERTIFICATES, SURROUNDINGS].some((names) => names.test(name)) ||
        named.has(name) ||
        cannotBeSecret(name, value) ||
        looksLikeSetting(name, value),
    ),
  );
}

/** The certificates and the files of its login that these variables name. */
export function filesNamedBy(env: Variables, own: OwnPlaces): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    isAbsolute(value) && (CERTIFICATES.test(name) || (own.variables.test(name) && tryLstat(value)?.isFile()))
      ? value
      : [],
  );
}
