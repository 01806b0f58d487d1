import { join } from 'node:path';
import { z } from 'zod';
import { fileNameFor } from '../../support/ids';
import { StoredRecord } from '../../support/stored-record';

const acceptedSchema = z.object({
  /** The session's changes are accepted up to and including the landing with this id. */
  through: z.string().optional(),
  /** Where single hunks were accepted, the file is compared with this text. */
  base: z.string().optional(),
  /** This is the file for which `base` was true, and its last landing by then. Without it, `base` precedes them all. */
  at: z.object({ landing: z.string(), text: z.string(), mode: z.number(), baseMode: z.number() }).optional(),
  time: z.number(),
});

/** What a person has accepted of one session's changes to one file. */
export type Accepted = z.infer<typeof acceptedSchema>;

/** Each key is a session's id, a space and a path. */
const ACCEPTANCES_RECORD = new StoredRecord({
  version: 1,
  schema: z.object({ kept: z.record(z.string(), acceptedSchema) }),
  onDamage: 'refuse',
});

/** Stores what a person has accepted in the Changes view of one workspace. */
export class Acceptances {
  private readonly path: string;

  constructor(historyFolder: string, workspace: string) {
    this.path = join(historyFolder, 'kept', `${fileNameFor(workspace)}.json`);
  }

  /** Reads the record once, and returns a function that looks up a file in it. */
  read(): (session: string, path: string) => Accepted | undefined {
    const all = ACCEPTANCES_RECORD.read(this.path)?.kept ?? {};
    return (session, path) => all[`${session} ${path}`];
  }

  /** Entries from before the `oldestLanding` that is still stored are dropped, which caps the record. */
  add(session: string, files: [path: string, Omit<Accepted, 'time'>][], oldestLanding: number): void {
    const stored = Object.entries(ACCEPTANCES_RECORD.read(this.path)?.kept ?? {});
    const all = Object.fromEntries(stored.filter(([, { time }]) => time >= oldestLanding));
    for (const [path, accepted] of files) all[`${session} ${path}`] = { ...accepted, time: Date.now() };
    ACCEPTANCES_RECORD.write(this.path, { kept: all });
  }
}
