// Compares patterns with each other, for the lints. The engine can only match a pattern against an access.
import { join } from 'node:path';
import { type Action, isFileAction } from '../../protocol/decision';
import { literal } from '../../shell/command';
import { parseCommandPattern } from '../matching/command-pattern';
import { parseEndpoint } from '../matching/endpoint';
import { parseNamePattern } from '../matching/name-rules';
import { parseNetPattern } from '../matching/net-rules';
import { literalSegment, parsePathPattern, type PathPattern, type Segment } from '../matching/path-pattern';
import { foldCase } from '../matching/path-trie';
import type { Access } from '../rule';
import { namesOf, type Site, startOf } from '../site';
import { matchesWildcard, parseWildcard, PatternError, type Wildcard } from '../matching/wildcard';

/**
 * This text takes the place of a wildcard in a made-up access. No pattern names it, so only another wildcard matches
 * it.
 */
const ANY = 'x9any9x9any9x';
const ANY_PORT = 64_919;

function wildcardsMeet(one: Wildcard, other: Wildcard): boolean {
  if (one.length === 1) return matchesWildcard(other, one.join(''));
  if (other.length === 1) return matchesWildcard(one, other.join(''));
  const [head = '', otherHead = '', tail = '', otherTail = ''] = [one[0], other[0], one.at(-1), other.at(-1)];
  return (
    (head.startsWith(otherHead) || otherHead.startsWith(head)) &&
    (tail.endsWith(otherTail) || otherTail.endsWith(tail))
  );
}

function pathsMeet(one: PathPattern, other: PathPattern, site: Site): boolean {
  if (one.anywhere || other.anywhere) return true;
  const whole = (pattern: PathPattern): Segment[] =>
    one.start === other.start
      ? pattern.segments
      : [...namesOf(startOf(pattern, site)).map(literalSegment), ...pattern.segments];
  const fold = (runs: Wildcard): Wildcard => (site.ignoresCase.inside ? runs.map(foldCase) : runs);
  const others = whole(other);
  for (const [index, segment] of whole(one).entries()) {
    const counterpart = others[index];
    // A pattern covers all beneath it, so `**` can always reach into the other.
    if (!counterpart || segment === '**' || counterpart === '**') return true;
    if (!wildcardsMeet(fold(segment.runs), fold(counterpart.runs))) return false;
  }
  return true;
}

/** Returns whether some access could match both of these valid patterns. In doubt, one could. */
export function mayOverlap(action: Action, one: string, other: string, site: Site): boolean {
  if (isFileAction(action)) {
    const others = parsePathPattern(other);
    return parsePathPattern(one).some((a) => others.some((b) => pathsMeet(a, b, site)));
  }
  if (action === 'run') {
    const [a, b] = [parseCommandPattern(one), parseCommandPattern(other)];
    return (
      wildcardsMeet(a.baseName, b.baseName) &&
      a.operands.every((runs, index) => wildcardsMeet(runs, b.operands[index] ?? runs))
    );
  }
  if (action !== 'net') return wildcardsMeet(parseNamePattern(action, one), parseNamePattern(action, other));
  const [a, b] = [parseNetPattern(one), parseNetPattern(other)];
  const sharePort = a.port === null || b.port === null || a.port === b.port;
  // A name can lead to any address.
  return sharePort && (a.kind !== b.kind || wildcardsMeet(a.host, b.host));
}

/**
 * Accesses at the far ends of what a valid pattern matches: a rule that matches them all covers the pattern.
 * Empty where there are no such few, as for a range of addresses.
 * A restriction reaches further than an allowance: to every port, and at any depth outside the workspace too.
 */
export function extremesOf(action: Action, text: string, site: Site, isRestriction: boolean): Access[] {
  if (isFileAction(action)) {
    return parsePathPattern(text)
      .flatMap((pattern) => {
        const starts = [startOf(pattern, site), ...(isRestriction && pattern.anywhere ? [`/${ANY}`] : [])];
        return starts.flatMap((start) =>
          pathExtremes(pattern.segments).map((names) => join(start, ...names)),
        );
      })
      .map((path) => ({ action, path, aliases: [], isFolder: false, ignored: () => null }));
  }
  if (action === 'run') {
    const words = parseCommandPattern(text).words.map((word) => literal(parseWildcard(word).join(ANY)));
    return [{ action, command: { words, altered: false } }];
  }
  if (action === 'net') return netExtremes(text, isRestriction);
  return [{ action, name: parseWildcard(text === '*' ? '*/*' : text).join(ANY), args: {} }];
}

function pathExtremes(segments: Segment[]): string[][] {
  const longest = segments.flatMap((segment) =>
    segment === '**' ? [ANY, ANY, ANY] : segment.runs.join(ANY),
  );
  if (segments.every((segment) => segment !== '**' && segment.runs.length === 1)) return [longest];
  return [longest, segments.flatMap((segment) => (segment === '**' ? [] : segment.runs.join('x')))];
}

function netExtremes(text: string, isRestriction: boolean): Access[] {
  const { scheme, port } = parseNetPattern(text);
  if (!scheme && text.includes('/')) return [];
  const targets = scheme
    ? ['/*/*/*', ''].map((depth) => text.replace(/\/\*\*(?=\/|$)/g, depth))
    : [`http://${text}`, `https://${text}`];
  if (isRestriction && !scheme && port === null) targets.push(`https://${text}:${ANY_PORT}`);
  try {
    return [...new Set(targets)].map((url) => ({
      action: 'net',
      endpoint: parseEndpoint(url.replaceAll('*', ANY)),
    }));
  } catch (error) {
    if (error instanceof PatternError) return [];
    throw error;
  }
}
