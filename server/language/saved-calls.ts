import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { plainText } from '../config/files';
import { ACTIONS, LEVELS } from '../protocol/decision';
import { SHELLS } from '../protocol/run';
import { OUTCOMES, type TracedCall } from '../protocol/trace';
import { Refusal, unlessMissing } from '../support/errors';
import { matchesCall, type Query } from '../trace/find';
import { accessesOf, type PastAccess } from './history';

const access = z.looseObject({
  action: z.enum(ACTIONS),
  target: z.string(),
  effect: z.enum(['allow', 'ask', 'deny']),
  outcome: z.enum(OUTCOMES),
  rule: z.string().nullable(),
  source: z.string().nullable(),
});
const call = access.extend({
  id: z.string(),
  session: z.string(),
  time: z.iso.datetime({ offset: true }),
  agent: z.string(),
  user: z.string(),
  task: z.string().nullable(),
  level: z.enum(LEVELS),
  shell: z.enum(SHELLS).optional(),
  accesses: z.array(access),
});

function parseCall(line: string, place: string): TracedCall {
  try {
    return call.parse(JSON.parse(line)) as unknown as TracedCall;
  } catch {
    throw new Refusal(`${place} is not a call as \`airlock trace --json\` prints it`);
  }
}

/** Returns the accesses in a saved listing, for a machine that has no traces of its own. */
export function readSavedCalls(file: string, root: string, query: Query): PastAccess[] {
  const text = unlessMissing(() => readFileSync(file, 'utf8'));
  if (text === undefined) throw new Refusal(`there is no file ${file}`);
  return plainText(text)
    .split('\n')
    .flatMap((line, index) => (line.trim() === '' ? [] : parseCall(line, `${file}:${index + 1}`)))
    .filter(({ session, task }) => (query.session ?? session) === session && (query.task ?? task) === task)
    .filter((each) => matchesCall(root, query, each))
    .flatMap(accessesOf);
}
