import micromatch from 'micromatch';
import { MAX_PATTERN_LENGTH } from '../../../policy-schema/values';
import { PatternError, type Wildcard } from './wildcard';

const MAX_ALTERNATIVES = 256;
/** A regular expression tries each `*` at each place of a name, so both are bounded. */
const MAX_STARS_IN_NAME = 3;

/** One name of a pattern: `**`, or a glob with the literal runs between its wildcards. */
export type Segment = '**' | { glob: string; runs: Wildcard };

export interface PathPattern {
  start: 'workspace' | 'home' | 'root';
  /** This is empty where it names its start. */
  segments: Segment[];
  /** Whether the pattern starts with `**` and a slash, and so matches at any depth. */
  anywhere: boolean;
}

/** Returns one pattern for each alternative in the braces. */
export function parsePathPattern(pattern: string): PathPattern[] {
  if (/\\[\p{L}\p{N}]|\\$/u.test(pattern.replaceAll('\\\\', ''))) {
    throw new PatternError('`\\` only escapes a wildcard; separate folders with `/`');
  }
  const alternatives = expandBraces(pattern.normalize('NFC'));
  if (alternatives.length > MAX_ALTERNATIVES) {
    throw new PatternError(`the braces of one pattern can give at most ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...new Set(alternatives)].map((text) => {
    const names = text.split('/');
    const start = names[0] === '~' ? 'home' : /^(\/|[A-Za-z]:\/)/.test(text) ? 'root' : 'workspace';
    const meaningfulNames = names
      .slice(start === 'home' ? 1 : 0)
      .filter((name) => name !== '' && name !== '.');
    if (meaningfulNames.includes('..')) {
      throw new PatternError('a pattern cannot hold `..`; start it with `/` or `~/` to leave the workspace');
    }
    while (meaningfulNames.at(-1) === '**') meaningfulNames.pop();
    return { start, segments: meaningfulNames.map(parseSegment), anywhere: text.startsWith('**/') };
  });
}

/** Expands the braces, but stops as soon as there are too many alternatives. */
export function expandBraces(pattern: string): string[] {
  if (!pattern.includes('{')) return [pattern];
  const pending = [pattern];
  const expanded: string[] = [];
  for (let text = pending.pop(); text !== undefined; text = pending.pop()) {
    const choices = expandOneGroup(text);
    if (choices) pending.push(...choices.reverse());
    else expanded.push(text);
    if (expanded.length + pending.length > MAX_ALTERNATIVES) return [...expanded, ...pending];
  }
  return expanded;
}

export function countAlternatives(pattern: string): number {
  return expandBraces(pattern.slice(0, MAX_PATTERN_LENGTH)).length;
}

/** Braces without a comma, as in `{{name}}`, are literal. */
function expandOneGroup(pattern: string): string[] | null {
  const open: number[][] = [];
  for (const { 0: token, index } of pattern.matchAll(/\\.|[{},]/gs)) {
    if (token === '{') open.push([index]);
    if (token === ',') open.at(-1)?.push(index);
    const cuts = (token === '}' && open.pop()) || [];
    if (cuts.length < 2) continue;
    const [before, after] = [pattern.slice(0, cuts[0]), pattern.slice(index + 1)];
    return cuts.map((cut, nth) => before + pattern.slice(cut + 1, cuts[nth + 1] ?? index).trim() + after);
  }
  return null;
}

function parseSegment(name: string): Segment {
  if (name === '**') return name;
  if (/^\w+$/.test(name)) return { glob: name, runs: [name] };
  const runs = [''];
  let glob = '';
  let stars = 0;
  for (const [token] of name.matchAll(/\*+|\\?./gsu)) {
    if (token.startsWith('*') || token === '?') {
      stars += token === '?' ? 0 : 1;
      glob += token.charAt(0);
      runs.push('');
      continue;
    }
    const literal = token.replace(/^\\(?=.)/su, '');
    runs[runs.length - 1] += literal;
    // Only wildcards may reach micromatch, which gives brackets, parentheses and much else a meaning.
    glob += literal.replace(/[^\P{ASCII}\w]/gu, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, '0')}`);
  }
  if (stars > MAX_STARS_IN_NAME) {
    throw new PatternError(`one name in a pattern can hold at most ${MAX_STARS_IN_NAME} \`*\``);
  }
  return { glob, runs };
}

export function literalSegment(name: string): Segment {
  return { glob: '', runs: [name] };
}

/** Returns the names before the first wildcard. */
export function literalNames(segments: Segment[]): string[] {
  const names: string[] = [];
  for (const segment of segments) {
    if (segment === '**' || segment.runs.length > 1) break;
    names.push(segment.runs.join(''));
  }
  return names;
}

export function nameExpression(glob: string): RegExp {
  // The library takes `flags` as text, though its types say otherwise.
  const options: object = { dot: true, flags: 'su', fastpaths: false, windows: false };
  return micromatch.makeRe(glob, options);
}

/** Escapes a path, which has `/` between its names, so that as a pattern it matches only itself. */
export function escapePath(path: string): string {
  return path.replace(/[\\*?{}]|^~/g, '\\$&');
}
