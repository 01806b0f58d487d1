import { readFileSync, statSync } from 'node:fs';
import { Document, isMap } from 'yaml';
import { scopeSchema } from '../../policy-schema/schema';
import { patternProblem } from '../policy/matching/patterns';
import { readYaml } from '../policy/reading/read-yaml';
import { MAX_POLICY_BYTES } from '../policy/yaml/limits';
import { ACTIONS, type Scope } from '../protocol/decision';
import { describeError, Refusal, unlessMissing } from '../support/errors';
import { oneLine } from '../support/text';

/** Each call compiles its scopes anew, so a large scope would slow every call. */
const MAX_PATTERNS = 1000;
const SHAPE = `A scope maps actions (${ACTIONS.join(', ')}) to patterns, as in \`write: [src]\``;

const actionIn = (key: string): string => key.trim().toLowerCase();

function checkKeys(keys: string[], origin: string): void {
  const seen = new Set<string>();
  for (const key of keys.map(actionIn)) {
    if (!ACTIONS.some((action) => action === key))
      throw new Refusal(`${origin} cannot be used: \`${oneLine(key)}\` is not an action. ${SHAPE}`);
    if (seen.has(key)) throw new Refusal(`${origin} cannot be used: \`${key}\` is there twice`);
    seen.add(key);
  }
}

/** `origin` names the value in a refusal. */
export function checkedScope(value: unknown, origin: string): Scope {
  const refuse = (why: string): never => {
    throw new Refusal(`${origin} cannot be used: ${why}`);
  };
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return refuse(`it ${value === null ? 'is empty' : 'is not a map'}. ${SHAPE}`);
  const entries = Object.entries(value).map(([key, patterns]) => [actionIn(key), patterns] as const);
  const { data: scope, error } = scopeSchema.safeParse(Object.fromEntries(entries));
  if (!scope) return refuse(`\`${String(error.issues[0]?.path[0])}\`: ${error.issues[0]?.message}`);
  if (Object.values(scope).flat().length > MAX_PATTERNS) refuse(`it has more than ${MAX_PATTERNS} patterns`);
  for (const action of ACTIONS) {
    for (const pattern of scope[action] ?? []) {
      const problem = patternProblem(action, pattern);
      if (problem) refuse(`${action} \`${pattern}\`: ${problem}`);
    }
  }
  return scope;
}

/** The file is read as YAML, of which JSON is a part. */
export function readScopeFile(path: string): Scope {
  const origin = `the scope file ${path}`;
  const stat = unlessMissing(() => statSync(path));
  if (!stat?.isFile()) throw new Refusal(`${origin} ${stat ? 'is not a file' : 'does not exist'}`);
  if (stat.size > MAX_POLICY_BYTES) throw new Refusal(`${origin} is larger than 1 MiB`);
  const text = new TextDecoder().decode(readFileSync(path));
  const document = readYaml(text);
  if (!(document instanceof Document)) throw new Refusal(`${origin} cannot be read: ${document.message}`);
  const [error] = document.errors;
  if (error) {
    const line = text.slice(0, error.pos[0]).split('\n').length;
    throw new Refusal(
      `${origin} cannot be read: line ${line}: ${error.message || 'a second document starts'}`,
    );
  }
  if (isMap(document.contents))
    checkKeys(
      document.contents.items.map(({ key }) => String(key)),
      origin,
    );
  let value: unknown;
  try {
    value = document.toJS();
  } catch (problem) {
    throw new Refusal(
      `${origin} cannot be read: ${describeError(problem)}. Put quotes around a pattern that starts with \`*\``,
    );
  }
  return checkedScope(value, origin);
}
