import * as z from 'zod';
import type { AgentRule } from '../../gate';
import { shellQuote } from '../../support/text';

const MAX_PREFIXES = 1000;
const TOKEN = /#.*|"""[^]*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S/g;
const EFFECTS = { prompt: 'ask', forbidden: 'deny' } as const;

const prefixRule = z.object({
  pattern: z.array(z.union([z.string().transform((word) => [word]), z.array(z.string())])).min(1),
  decision: z.enum(['prompt', 'forbidden']),
});

/** The tokens of each argument of the call whose bracket is at `start`. */
function argumentsAt(tokens: string[], start: number): string[][] {
  const all: string[][] = [[]];
  for (let at = start + 1, depth = 0; at < tokens.length; at++) {
    const token = tokens[at] ?? '';
    if ('([{'.includes(token)) depth++;
    if (')]}'.includes(token) && depth-- === 0) break;
    if (token === ',' && depth === 0) all.push([]);
    else all.at(-1)?.push(token);
  }
  return all;
}

/** Reads a string or a list of strings, and gives null for any other expression. */
function literalOf(tokens: string[]): unknown {
  const json = tokens
    .filter((token, at) => token !== ',' || tokens[at + 1] !== ']')
    .map((token) =>
      /^["']./.test(token) ? JSON.stringify(token.slice(1, -1).replace(/\\(.)/g, '$1')) : token,
    );
  try {
    return JSON.parse(json.join(' '));
  } catch {
    return null;
  }
}

function ruleOf(args: string[][], source: string): AgentRule[] {
  const named = args.map((tokens, at): [string | undefined, unknown] =>
    tokens[1] === '='
      ? [tokens[0], literalOf(tokens.slice(2))]
      : [tokens.length > 0 ? ['pattern', 'decision'][at] : undefined, literalOf(tokens)],
  );
  const given = Object.fromEntries(named) as Record<string, unknown>;
  if (given.decision === undefined || given.decision === 'allow') return [];
  const { pattern = [], decision = 'prompt' } = prefixRule.safeParse(given).data ?? {};
  const effect = EFFECTS[decision];
  if (pattern.length === 0 || pattern.reduce((total, { length }) => total * length, 1) > MAX_PREFIXES) {
    // The rule might mean any command, so every command is asked about.
    return [
      {
        effect: 'ask',
        name: 'a prefix_rule that Airlock cannot read',
        source,
        action: 'run',
        patterns: ['*'],
      },
    ];
  }
  const prefixes = pattern.reduce<string[][]>(
    (starts, words) => starts.flatMap((start) => words.map((word) => [...start, word])),
    [[]],
  );
  const patterns = prefixes
    .flatMap((words) => [words.join(' '), words.map(shellQuote).join(' ')])
    .flatMap((prefix) => [prefix, `/*/${prefix}`])
    .flatMap((prefix) => [prefix, `${prefix} *`]);
  const name = `prefix_rule(${pattern.map((words) => words.join('|')).join(' ')})`;
  return [{ effect, name, source, action: 'run', patterns: [...new Set(patterns)] }];
}

/**
 * Reads the rules that forbid or ask from a `.rules` file. The file is a Starlark program, and only its literals
 * are read.
 */
export function parseRules(text: string, source: string): AgentRule[] {
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !token.startsWith('#'));
  return tokens.flatMap((token, at) =>
    token === 'prefix_rule' && tokens[at + 1] === '(' ? ruleOf(argumentsAt(tokens, at + 1), source) : [],
  );
}
