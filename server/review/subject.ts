import type { Decision } from '../protocol/decision';
import type { Approval, Review } from '../protocol/reviews';
import type { Choice, Proposal } from './proposal';

/** The parts of a review that the gate fills in. */
export type Heading = Omit<
  Review,
  'id' | 'revision' | 'created' | 'expires' | 'files' | 'whole' | 'progress'
>;

/** How a review ends if it is approved. */
export interface Approved extends Pick<Approval, 'command' | 'args' | 'remember' | 'lasts' | 'reason'> {
  review: string;
  expires: string;
  /** False where a new grant or policy answered instead. */
  byPerson: boolean;
  choice: Choice;
  /** What the person wrote beside their approval, which the agent is told. */
  remarks?: string;
}

/** How a review ends in any other case. */
export interface Declined {
  review: string;
  answer: 'denied' | 'expired' | 'withdrawn';
  byPerson: boolean;
  reason: string | null;
  /** Set where a person wants a turn's work mended, and not dropped. */
  isSentBack?: boolean;
}

/** What waits in the queue. */
export interface Subject {
  heading: Heading;
  repository: string;
  proposal: Proposal;
  expires: number;
  /** Aborts when nobody waits for the answer any more. */
  signal?: AbortSignal;
  /** It stays while no reviewer is attached, and keeps no daemon from leaving. */
  isPatient?: boolean;
  /** A grant is expected to answer it, so nobody is shown it unless that fails. */
  isAnsweredByGrant?: boolean;
  /** Is called as people can first see it. */
  shown?(): void;
  /** What policy and grants say of it now. */
  judge(): Decision;
  /** Runs while nobody else can answer. A `Refusal` leaves the review waiting; any other failure denies it. */
  carryOut(approval: Approved): Promise<void>;
}
