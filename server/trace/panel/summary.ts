// The summary is the half of a session's index that is not rows. It can always be made again from the events.
import { writeFileSync } from 'node:fs';
import * as z from 'zod';
import { LEVELS } from '../../protocol/decision';
import { type AlertGroup, RESULTS, type TracedSession } from '../../protocol/trace';
import { Refusal } from '../../support/errors';
import { StoredRecord } from '../../support/stored-record';
import { countResults } from '../../trace-view/account';
import { unknownIdentity } from '../fold';

const INDEX_FORMAT = 3;

const sessionSchema: z.ZodType<TracedSession> = z.object({
  session: z.string(),
  workspace: z.string(),
  user: z.string(),
  agent: z.string(),
  task: z.string().nullable(),
  conversation: z.string(),
  sandbox: z.string(),
  parent: z.string().nullable(),
  title: z.string().nullable(),
  started: z.string(),
  updated: z.string(),
  ended: z.boolean(),
  frozen: z.boolean(),
  act: z.string().nullable(),
  counts: z.record(z.enum(['attempted', ...RESULTS]), z.int()),
});
const alertGroupSchema: z.ZodType<AlertGroup> = z.object({
  kind: z.string(),
  count: z.int(),
  time: z.string(),
  messages: z.array(z.string()),
  calls: z.array(z.string()),
});
const summarySchema = z.object({
  /** This many bytes of the events file are covered by the index. */
  indexed: z.int(),
  rows: z.int(),
  session: sessionSchema,
  /** The time of the last event of the agent's own work. An undo or a late teardown does not count. */
  active: z.number(),
  level: z.enum(LEVELS).nullable(),
  policy: z.string().nullable(),
  /** The agent's own lane comes first. */
  lanes: z.array(z.object({ subagent: z.string().nullable(), name: z.string() })),
  /** The id of the prompt that the last rows sit under. */
  prompt: z.string().nullable(),
  alerts: z.array(alertGroupSchema),
});
export type Summary = z.output<typeof summarySchema>;

const SUMMARY = new StoredRecord({ version: INDEX_FORMAT, schema: summarySchema, onDamage: 'forget' });

export function readSummary(path: string): Summary | undefined {
  try {
    return SUMMARY.read(path);
  } catch (error) {
    // An index in another version's format is made again too.
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** This does not wait for the disk, because a summary that is lost costs only the time to make it again. */
export function writeSummary(path: string, summary: Summary): void {
  writeFileSync(path, JSON.stringify({ format: INDEX_FORMAT, ...summary }), { mode: 0o600 });
}

export function emptySummary(workspace: string, session: string): Summary {
  return {
    indexed: 0,
    rows: 0,
    session: {
      ...unknownIdentity(workspace, session),
      title: null,
      started: '',
      updated: '',
      ended: false,
      frozen: false,
      act: null,
      counts: countResults([]),
    },
    active: 0,
    level: null,
    policy: null,
    lanes: [{ subagent: null, name: '' }],
    prompt: null,
    alerts: [],
  };
}
