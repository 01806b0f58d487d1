// Makes up requests that stand for a pattern, or for what two patterns have in common. The engine judges each of
// them, so a poor guess here can miss a difference but cannot invent one.
import { join } from 'node:path';
import ipaddr from 'ipaddr.js';
import { type Action, type FileAction, isFileAction } from '../../../protocol/decision';
import { literal } from '../../../shell/command';
import { parseCommandPattern } from '../../matching/command-pattern';
import { HAS_SCHEME, parseEndpoint, splitPort } from '../../matching/endpoint';
import {
  expandBraces,
  literalSegment,
  nameExpression,
  parsePathPattern,
  type PathPattern,
  type Segment,
} from '../../matching/path-pattern';
import { patternProblem } from '../../matching/patterns';
import { matchesWildcard, parseWildcard, PatternError, type Wildcard } from '../../matching/wildcard';
import type { Access } from '../../rule';
import { namesOf, type Site, startOf } from '../../site';

/** This takes the place of a wildcard. No pattern names it, so only another wildcard matches it. */
const ANY = 'x9any9x';
const ANY_PORT = 64_919;
const PRIVATE_ADDRESS = '10.91.91.91';

/** A change counts for a sample where it shows in each of its accesses. */
export interface Sample {
  accesses: Access[];
  /** Which part of the pattern it stands for, as in "on other ports". */
  where?: string;
  /** This is set for a command that would run with no sandbox. */
  isUnconfined?: boolean;
  /** This is set for a name that leads to a private address. */
  isPrivate?: boolean;
}

export const fill = (pattern: string): string => parseWildcard(pattern).join(ANY);

/** Returns one pattern for each alternative in a pattern's braces. */
export function alternativesOf(action: Action, text: string): string[] {
  const hasBraces =
    text.includes('{') && (isFileAction(action) || (action === 'net' && HAS_SCHEME.test(text)));
  const alternatives = hasBraces ? expandBraces(text).map((one) => one || '.') : [];
  // Braces in a URL's host are no alternatives, and a few other patterns are valid only as a whole.
  return hasBraces && alternatives.every((one) => patternProblem(action, one) === null)
    ? alternatives
    : [text];
}

/** Returns the samples of a pattern without alternatives, the most telling one first. */
export function samplesOf(action: Action, text: string, site: Site): Sample[] {
  if (isFileAction(action)) return parsePathPattern(text).flatMap((one) => pathSamples(action, one, site));
  if (action === 'run') return commandSamples(wordsOf(text));
  if (action === 'net') return netSamples(text);
  return [{ accesses: [{ action, name: fill(action === 'tool' ? bothHalves(text) : text), args: {} }] }];
}

/** Returns samples that both patterns may match. */
export function samplesOfBoth(action: Action, one: string, other: string, site: Site): Sample[] {
  if (isFileAction(action)) {
    const [[a], [b]] = [parsePathPattern(one), parsePathPattern(other)];
    if (!a || !b) return [];
    const paths = pathsInBoth(segmentsFromTop(a, b, site), segmentsFromTop(b, a, site), { left: 200 });
    return [...new Set([...paths].map((names) => join('/', ...names)))].flatMap((path) =>
      [join(path, ANY), path].map((each) => ({ accesses: [fileAccess(action, each)] })),
    );
  }
  if (action === 'run') {
    const [a, b] = [wordsOf(one), wordsOf(other)];
    const joined = (first: string[], second: string[]): string[] => [
      ...first.map((word, index) => (word.includes(ANY) ? (second[index] ?? word) : word)),
      ...second.slice(1).filter((word) => !first.includes(word)),
    ];
    return [joined(a, b), joined(b, a)].flatMap(commandSamples);
  }
  if (action === 'net') {
    const [a, b] = [partsOfNet(one), partsOfNet(other)];
    const host = a.host.startsWith('*') && b.host.length >= a.host.length ? b.host : a.host;
    const [scheme, port] = [a.scheme || b.scheme, a.port || b.port];
    const joined = scheme + host + port + (a.path.length > b.path.length ? a.path : b.path);
    return [joined, other].flatMap(netSamples);
  }
  const [a = [], b = []] = [one, other].map((text) =>
    (action === 'tool' ? bothHalves(text).split(/\/(.*)/s, 2) : [text]).map(parseWildcard),
  );
  const halves = a.map((runs, index) => {
    const others = b[index] ?? runs;
    return textsLikeBoth(runs, others).find((text) =>
      [runs, others].every((it) => matchesWildcard(it, text)),
    );
  });
  return halves.includes(undefined) ? [] : [{ accesses: [{ action, name: halves.join('/'), args: {} }] }];
}

const bothHalves = (tool: string): string => (tool === '*' ? '*/*' : tool);
const wordsOf = (text: string): string[] => parseCommandPattern(text).words.map(fill);

function textsLikeBoth(one: Wildcard, other: Wildcard): string[] {
  const [a, b] = [one.join(ANY), other.join(ANY)];
  return [a, b, one.join(b), other.join(a), a + b, b + a];
}

function commandSamples(words: string[]): Sample[] {
  const accesses: Access[] = [{ action: 'run', command: { words: words.map(literal), altered: false } }];
  return [{ accesses }, { accesses, isUnconfined: true, where: 'where there is no sandbox' }];
}

function fileAccess(action: FileAction, path: string): Access {
  return { action, path, aliases: [], isFolder: false, ignored: () => false };
}

function nameOf({ glob, runs }: Exclude<Segment, '**'>): string {
  const wildcards = glob.match(/[*?]/g) ?? [];
  return runs.reduce((name, run, index) => name + (wildcards[index - 1] === '?' ? 'x' : ANY) + run);
}

function namesFor(segments: Segment[], anyDepth: string[] = []): string[] {
  return segments.flatMap((segment) => (segment === '**' ? anyDepth : nameOf(segment)));
}

function pathSamples(action: FileAction, pattern: PathPattern, site: Site): Sample[] {
  const { segments, anywhere } = pattern;
  const start = startOf(pattern, site);
  const at = (...names: string[]): Access => fileAccess(action, join(...names));
  const [near, far] = [namesFor(segments), namesFor(segments, [ANY, ANY, ANY])];
  const itself = segments.length > 0 ? [{ accesses: [at(start, ...near)], where: 'itself' }] : [];
  const [top, deep] = [at(start, ...near, ANY), at(start, ...far, ANY)];
  if (!anywhere || segments.length === 0) return [{ accesses: [deep] }, { accesses: [top] }, ...itself];
  return [
    { accesses: [top, deep], where: 'in any folder' },
    { accesses: [top] },
    { accesses: [deep], where: 'in subfolders' },
    ...itself,
  ];
}

/** A pattern for any depth can also match outside the workspace, so it starts where the other one does. */
function segmentsFromTop(pattern: PathPattern, other: PathPattern, site: Site): Segment[] {
  const start = startOf(pattern.anywhere ? other : pattern, site);
  return [...namesOf(start).map(literalSegment), ...pattern.segments];
}

function fits(segment: Exclude<Segment, '**'>, name: string): boolean {
  return segment.glob.includes('?')
    ? nameExpression(segment.glob).test(name)
    : matchesWildcard(segment.runs, name);
}

/** Several `**` can be lined up in very many ways, so the search has a number of steps. */
function* pathsInBoth(one: Segment[], other: Segment[], steps: { left: number }): Iterable<string[]> {
  const [[a, ...restOfA], [b, ...restOfB]] = [one, other];
  if (steps.left-- <= 0) return;
  if (!a || !b) return yield* [[], [ANY, ANY]].map((depth) => namesFor(a ? one : other, depth));
  if (a === '**') {
    if (b !== '**') for (const rest of pathsInBoth(one, restOfB, steps)) yield [nameOf(b), ...rest];
    else yield* pathsInBoth(one, restOfB, steps);
    return yield* pathsInBoth(restOfA, other, steps);
  }
  if (b === '**') return yield* pathsInBoth(other, one, steps);
  const name = [nameOf(a), nameOf(b), ...textsLikeBoth(a.runs, b.runs)].find(
    (text) => fits(a, text) && fits(b, text),
  );
  if (name !== undefined) for (const rest of pathsInBoth(restOfA, restOfB, steps)) yield [name, ...rest];
}

/** Each part comes with its punctuation, and is empty where the pattern has none. A range gives its first address. */
function partsOfNet(text: string): { scheme: string; host: string; port: string; path: string } {
  const scheme = HAS_SCHEME.exec(text)?.[0] ?? '';
  const [, authority = '', path = ''] = /^([^/]*)(.*)$/s.exec(text.slice(scheme.length)) ?? [];
  const { host, port } = splitPort(authority);
  return { scheme, host, port: port === null ? '' : `:${port}`, path: scheme ? path : '' };
}

function netSamples(text: string): Sample[] {
  const { scheme, port, path, ...parts } = partsOfNet(text);
  const host = parts.host.replace('*', ANY);
  const sample = (target: string, where?: string, address?: string): Sample[] => {
    try {
      const endpoint = parseEndpoint(target, 'GET', address);
      return [{ accesses: [{ action: 'net', endpoint }], where, isPrivate: address !== undefined }];
    } catch (error) {
      if (error instanceof PatternError) return [];
      throw error;
    }
  };
  const url = `${scheme || 'https://'}${host}${port}${path.replace(/\*+/g, ANY).replace(/\/$/, '')}`;
  const isRange = !scheme && ipaddr.isValidCIDR(text);
  const kind = host.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
  const last = isRange ? splitPort(kind.broadcastAddressFromCIDR(text).toString()).host : null;
  return [
    ...sample(`${url}/${ANY}`),
    ...sample(url),
    ...(last ? sample(`https://${last}`, 'in part') : []),
    ...(scheme ? [] : sample(`http://${host}${port}/${ANY}`, 'over plain HTTP')),
    ...(scheme || port ? [] : sample(`https://${host}:${ANY_PORT}`, 'on other ports')),
    ...(scheme ? [] : sample(host + (port || ':443'), 'by other protocols than HTTP')),
    ...sample(`${url}/${ANY}`, 'at a private address', PRIVATE_ADDRESS),
  ];
}
