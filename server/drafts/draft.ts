// A draft holds an agent's work on one task until a person has reviewed it. `files` has the work itself, and `record`
// all else that must outlast the daemon.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import { identitySchema } from '../protocol/session-messages';
import type { SessionIdentity } from '../protocol/trace';
import type { ConfinedAgent } from '../sandbox/linux/confinement/confined-agent';
import { unlessMissing } from '../support/errors';
import { StoredRecord } from '../support/stored-record';
import type { Workspace } from '../workspace/workspace';
import { type DraftedFile, DraftFiles } from './draft-files';
import { followUser } from './follow-user';

export interface DraftRecord {
  created: string;
  /** Who has worked in it, oldest first. The last one's trace takes its reviews. */
  sessions: SessionIdentity[];
  /** The names of those sessions' conversations. A conversation that is resumed finds its draft by this. */
  conversations: string[];
  /** The prompts that the next review covers, redacted and cut short. */
  prompts: string[];
  /** When the work began that the next review covers. */
  since: string;
  /** The agent's words at the end of its last turn, redacted. */
  closing: string | null;
  /** The number of the next review. It rises each time that one is sent back. */
  round: number;
  /** What the agent has yet to be told. */
  unheard: string[];
  /** Whether that includes a review that was sent back, so that the agent must go on. */
  isSentBack: boolean;
  /** Whether it was put in the queue, and nobody has answered since. The queue itself does not outlast the daemon. */
  isOffered?: boolean;
  /** The files, as people see them, that a call wrote whose diffs are not recorded. Its review records none either. */
  unrecorded?: string[];
}

export const DRAFT_RECORD = new StoredRecord<DraftRecord>({
  version: 1,
  schema: z.object({
    created: z.string(),
    sessions: z.array(identitySchema).min(1),
    conversations: z.array(z.string()),
    prompts: z.array(z.string()),
    since: z.string(),
    closing: z.string().nullable(),
    round: z.number(),
    unheard: z.array(z.string()),
    isSentBack: z.boolean(),
    isOffered: z.boolean().optional(),
    unrecorded: z.array(z.string()).optional(),
  }),
  onDamage: 'refuse',
});

export const recordPathOf = (folder: string): string => join(folder, 'draft.json');

/** A draft's review, while it is in the queue. */
export interface OpenReview {
  id: string;
  /** Says which state of the draft it shows. */
  shows: string;
  /** False where a command waits for it. */
  isPatient: boolean;
  /** Resolves once the review has ended, and the draft is as the answer left it. */
  ended: Promise<void>;
  withdraw(): void;
}

export class Draft {
  readonly files: DraftFiles;
  /** Its agent, while one runs. */
  agent: ConfinedAgent | undefined;
  review: OpenReview | undefined;
  /** Set where its last agent's own writes could not be taken in, so that its folder must stay. */
  hasUncollected = false;
  /** One review at a time is opened. */
  readonly reviewing = new Mutex();

  constructor(
    readonly id: string,
    readonly folder: string,
    readonly workspace: Workspace,
    readonly record: DraftRecord,
  ) {
    const { root, gitFolder } = workspace;
    this.files = new DraftFiles(folder, gitFolder ? [root, gitFolder] : [root]);
  }

  get identity(): SessionIdentity {
    return this.record.sessions.at(-1) as SessionIdentity;
  }

  /** The changes that a review lists. */
  get sources(): DraftedFile[] {
    return this.files.changed.filter(({ role }) => role === 'source');
  }

  save(changes: Partial<DraftRecord> = {}): void {
    DRAFT_RECORD.write(recordPathOf(this.folder), Object.assign(this.record, changes));
  }

  /** Makes the next review cover only what comes after this moment. */
  startAfresh(): void {
    this.save({
      prompts: this.record.prompts.slice(-1),
      since: new Date().toISOString(),
      closing: null,
      round: 1,
      isOffered: false,
    });
  }

  /** This folder has the files of the round that was last sent back. */
  get earlierRound(): string {
    return join(this.folder, 'earlier');
  }

  takeEarlierRoundOf(other: Draft): void {
    unlessMissing(() => renameSync(other.earlierRound, this.earlierRound));
  }

  tell(...notes: string[]): void {
    const unheard = [...new Set([...this.record.unheard, ...notes])];
    if (unheard.length > this.record.unheard.length) this.save({ unheard });
  }

  /** Gives what the agent has yet to be told, for a caller that will pass it on. */
  takeUnheard(): string[] {
    const { unheard } = this.record;
    if (unheard.length > 0) this.save({ unheard: [], isSentBack: false });
    return unheard;
  }

  /** Merges in what the user has done since. A `quick` look leaves out build output and git's objects. */
  followUser(extent: 'quick' | 'whole'): Promise<void> {
    return this.files.lock.runExclusive(async () => {
      this.tell(...(await followUser(this.files, this.workspace.root, extent)));
      if (extent === 'whole') await this.files.tidy();
    });
  }
}
