// Matches an endpoint against `net` rules. An address is written as a text of its bits, so that a range becomes a
// prefix, and one index of wildcards serves both names and addresses.
import { posix } from 'node:path';
import ipaddr from 'ipaddr.js';
import {
  type Address,
  decodePath,
  type Endpoint,
  HAS_SCHEME,
  isLocalName,
  isPublic,
  normalHost,
  parseAddress,
  portOfScheme,
  splitPort,
} from './endpoint';
import { parsePathPattern } from './path-pattern';
import { PathTrie } from './path-trie';
import { loosens, type Match, patternsOf, type Rule, withoutExcepted } from '../rule';
import { PatternError, type Wildcard, WildcardIndex } from './wildcard';

interface NetPattern {
  /** This is matched against a name, or against an address's bits. */
  host: Wildcard;
  kind: 'any' | 'name' | 'address';
  port: number | null;
  scheme: string | null;
  /** This is null where it covers every path. */
  path: PathTrie<true> | null;
  /** This is set where the path itself has a `;`. */
  hasParameters?: boolean;
}

interface Entry extends NetPattern {
  rule: Rule;
  except: boolean;
}

export function parseNetPattern(text: string): NetPattern {
  const scheme = HAS_SCHEME.exec(text)?.[1]?.toLowerCase();
  if (!scheme) {
    const { host, port } =
      text.includes('/') && ipaddr.isValidCIDR(text) ? { host: text, port: null } : splitPort(text);
    return { ...parseHost(host), port, scheme: null, path: null };
  }
  if (/[?#]/.test(text)) throw new PatternError('a URL is matched without its query, so leave that out');
  const [, authority = '', rest = ''] = /^([^/]*)(.*)$/s.exec(text.replace(HAS_SCHEME, '')) ?? [];
  const { host, port } = splitPort(authority);
  const paths = parsePathPattern(`/${decodePath(rest, (encoded) => encoded.replace(/[*?{},]/g, '\\$&'))}`);
  const path = paths.some(({ segments }) => segments.length === 0) ? null : new PathTrie<true>(false);
  for (const { segments } of paths) path?.add(segments, true);
  return {
    ...parseHost(host),
    port: port ?? portOfScheme(scheme),
    scheme,
    path,
    hasParameters: rest.includes(';'),
  };
}

function parseHost(text: string): Pick<NetPattern, 'host' | 'kind'> {
  if (text === '*') return { host: ['', ''], kind: 'any' };
  if (text.includes('/')) return { host: parseRange(text.replace(/[[\]]/g, '')), kind: 'address' };
  if (text.lastIndexOf('*') > 0 || /^\*[^.]|^\./.test(text)) {
    throw new PatternError('a wildcard in a host is `*` alone, or `*.` at its start, as in `*.example.com`');
  }
  if (text.startsWith('*.')) return { host: ['', `.${normalHost(text.slice(2))}`], kind: 'name' };
  const host = normalHost(text);
  const address = parseAddress(host);
  return address ? { host: [bitsOf(address)], kind: 'address' } : { host: [host], kind: 'name' };
}

function parseRange(text: string): Wildcard {
  if (!ipaddr.isValidCIDR(text)) {
    throw new PatternError('this is not an address range; to name a path, start with `https://`');
  }
  const [written, length] = ipaddr.parseCIDR(text);
  const address = length >= 96 ? ipaddr.process(written.toString()) : written;
  const unmapped = address.kind() === written.kind() ? 0 : 96;
  return [bitsOf(address, length - unmapped), ''];
}

/** The result has a colon, which no host name has, so the two cannot be confused in the index. */
function bitsOf(address: Address, length?: number): string {
  const bits = address.toByteArray().map((byte) => byte.toString(2).padStart(8, '0'));
  return `${address.kind()}:${bits.join('').slice(0, length)}`;
}

/** The network rules of one layer. */
export class NetRules {
  private readonly index = new WildcardIndex<Entry>();

  constructor(rules: Rule[]) {
    for (const rule of rules) {
      for (const { text, except } of patternsOf(rule, 'net')) {
        const pattern = parseNetPattern(text);
        this.index.add(pattern.host, { ...pattern, rule, except });
      }
    }
  }

  matches(endpoint: Endpoint): Match[] {
    const hits = this.reaching(endpoint)
      .filter((entry) => coversRequest(entry, endpoint))
      .map((entry) => ({ ...entry, direct: isPublic(endpoint) || namesPrivate(entry, endpoint) }));
    return withoutExcepted(hits).filter(({ rule, direct }) => direct || rule.effect !== 'allow');
  }

  /** Gives the `allow` rules that open this host and port, but not for this request. */
  openingOtherRequests(endpoint: Endpoint): Rule[] {
    return this.reaching(endpoint)
      .filter((entry) => entry.rule.effect === 'allow' && !entry.except && !coversRequest(entry, endpoint))
      .filter((entry) => isPublic(endpoint) || namesPrivate(entry, endpoint))
      .map(({ rule }) => rule);
  }

  /** Returns whether a rule for this host and port depends on a request's method or path. */
  inspects(endpoint: Endpoint): boolean {
    return this.reaching(endpoint).some(({ path, rule }) => path ?? rule.methods);
  }

  /** Finds a rule on HTTP methods that covers a port other than the web's only because it names no port. */
  strayRule(endpoint: Endpoint): Rule | undefined {
    if (endpoint.port === 80 || endpoint.port === 443) return undefined;
    return this.reaching(endpoint).find(({ port, rule }) => port === null && rule.methods)?.rule;
  }

  private reaching({ host, address, isName, port }: Endpoint): Entry[] {
    const keys = [...(isName ? [host] : []), ...(address ? [bitsOf(address)] : [])];
    return keys
      .flatMap((key) => this.index.candidates(key))
      .filter((entry) => {
        if (entry.port !== null) return entry.port === port;
        return entry.rule.effect !== 'allow' || entry.except || port === 80 || port === 443;
      });
  }
}

/** Some servers take `/admin;x/y` for `/admin/y`, and others do not. */
function coversPath({ rule, except, path, hasParameters }: Entry, names: string[]): boolean {
  if (!path) return true;
  const covers = (reading: string[]): boolean => path.covering(reading).length > 0;
  if (hasParameters || !names.some((name) => name.includes(';'))) return covers(names);
  const bare = posix.join('/', ...names.map((name) => name.replace(/;.*/s, '')));
  const readings = [names, bare.split('/').filter(Boolean)];
  return loosens(rule, except) ? readings.every(covers) : readings.some(covers);
}

function coversRequest(entry: Entry, { request }: Endpoint): boolean {
  const { rule, except, scheme, path } = entry;
  const methods = except ? undefined : rule.methods;
  // A bare connection could carry any request.
  if (!request) return !(path ?? methods) || !loosens(rule, except);
  return (
    (scheme === null || scheme === request.scheme.replace(/^ws/, scheme.startsWith('ws') ? 'ws' : 'http')) &&
    (!methods || methods.some((method) => method.toUpperCase() === request.method)) &&
    coversPath(entry, request.path)
  );
}

function namesPrivate({ kind, rule }: Entry, { host }: Endpoint): boolean {
  return kind === 'address' || (kind === 'name' && (rule.private === true || isLocalName(host)));
}
