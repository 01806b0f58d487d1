// Where edits land at once, each turn ends in a review of what nobody has looked at yet. Such a review holds nothing that
// the Changes view does not have too, so it lives in memory only, and may give way at any time.
import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import type { Session } from '../../sessions/session';
import { logError } from '../../support/log';
import { fromAirlock } from '../../support/text';
import { cacheHashesForReview } from '../../workspace/files/hashing';
import type { PendingFile } from '../../workspace/net-changes/net-changes';
import { Call } from '../call';
import type { Services } from '../services';
import { type LandedEnding, LandedReview, type Story } from './landed-review';
import {
  isSentByAirlock,
  sessionForReview,
  type TurnEnding,
  whileAttended,
  withPrompt,
  wordsToKeep,
} from './turn-end';
import { findUnseenEdits } from './unseen-edits';

const MAX_LANDED_TURNS = 50;

/** One session's work since a person last answered for it. */
class Work {
  story = Work.newStory();
  /** The review that waits, with a text that changes when its files do. */
  review: { id: string; shows: string; ended: Promise<void>; withdraw(): void } | undefined;
  readonly reviewing = new Mutex();

  constructor(
    readonly session: Pick<Session, 'id' | 'state' | 'workspace'>,
    /** An answer is told to the conversation, which may be in a later session by then. */
    readonly conversation: string,
  ) {}

  static newStory(): Story {
    return { prompts: [], closing: null, round: 1, since: new Date().toISOString() };
  }
}

export class LandedTurns {
  private readonly bySession = new LRUCache<string, Work>({
    max: MAX_LANDED_TURNS,
    dispose: ({ review }) => review?.withdraw(),
  });
  /** By conversation, the answers that its agent has yet to hear. */
  private readonly unheard = new LRUCache<string, { notes: string[]; isSentBack: boolean }>({
    max: MAX_LANDED_TURNS,
  });

  constructor(private readonly services: Services) {}

  /** The files will change again, so the review that waits gives way to the one at the end of this turn. */
  async prompted(call: Call, text: string): Promise<void> {
    const work = this.workOf(call.session);
    work.review?.withdraw();
    if (!isSentByAirlock(text))
      work.story.prompts = withPrompt(work.story.prompts, await wordsToKeep(call, text));
    work.story.closing = null;
  }

  takeUnheard(session: Session): string[] {
    const conversation = this.conversationOf(session);
    const notes = this.unheard.get(conversation)?.notes ?? [];
    this.unheard.delete(conversation);
    return notes;
  }

  async ended(call: Call, closing: string | undefined): Promise<TurnEnding> {
    const work = this.workOf(call.session);
    work.story.closing = closing ? await wordsToKeep(call, closing) : null;
    await this.offer(work);
    // The agent goes on waiting where one review gives way to another.
    for (let awaited; work.review && work.review !== awaited; await work.reviewing.waitForUnlock()) {
      awaited = work.review;
      await whileAttended(call, awaited.ended);
    }
    if (work.review)
      return {
        message: fromAirlock('these edits have landed. Look them over in VS Code or with `airlock review`.'),
      };
    if (!this.unheard.get(work.conversation)?.isSentBack || call.request.signal?.aborted) return {};
    return { goOn: this.takeUnheard(call.session) };
  }

  /** Resolves once the files are as the answer to this review leaves them. It is undefined for any other kind of review. */
  endOf(id: string): Promise<void> | undefined {
    return [...this.bySession.values()].find(({ review }) => review?.id === id)?.review?.ended;
  }

  /** Call it when a person has accepted, reverted or undone something there by other means. */
  async follow(root: string): Promise<void> {
    // Other turns may begin while this waits, and reorder the cache.
    const all = [...this.bySession.values()];
    for (const work of all) if (work.review && work.session.workspace.root === root) await this.offer(work);
  }

  private conversationOf(session: Session): string {
    return this.services.sessions.bindingOf(session).conversation ?? session.id;
  }

  private workOf(session: Session): Work {
    const { id, state, workspace } = session;
    const work = this.bySession.get(id) ?? new Work({ id, state, workspace }, this.conversationOf(session));
    this.bySession.set(id, work);
    return work;
  }

  private offer(work: Work): Promise<void> {
    const { services } = this;
    const { id, workspace } = work.session;
    return work.reviewing.runExclusive(async () => {
      const isAtLunch = services.repositoryGrants.lunch(workspace) !== undefined;
      const files = isAtLunch ? [] : await findUnseenEdits(services, workspace.root, (owner) => owner === id);
      const shows = JSON.stringify(files.map(({ path, through, state }) => [path, through, state]));
      if (work.review?.shows === shows) return;
      work.review?.withdraw();
      await work.review?.ended;
      if (files.length > 0) await this.open(work, files, shows);
      else if (!isAtLunch) work.story = Work.newStory();
    });
  }

  /** Returns once people can see the review. */
  private async open(work: Work, files: PendingFile[], shows: string): Promise<void> {
    const { services } = this;
    await cacheHashesForReview(files);
    const session = sessionForReview(services, work.session.state.identity, work.story.prompts);
    const withdrawal = new AbortController();
    await new Promise<void>((resolve) => {
      const call = new Call(services, session, {
        tool: 'turn',
        args: {},
        cwd: session.workspace.root,
        byPerson: true,
        signal: withdrawal.signal,
        waiting(id) {
          work.review = { id, shows, ended, withdraw: () => withdrawal.abort() };
          resolve();
        },
      });
      const ended = new LandedReview(call, files, work.story)
        .run()
        .then((ending) => this.after(work, files, ending))
        .catch((error: unknown) => logError(error, call.id))
        .finally(() => {
          work.review = undefined;
          resolve();
        });
    });
  }

  private after(work: Work, files: PendingFile[], { answer, notes }: LandedEnding): void {
    if (answer === 'none') return;
    const isSentBack = answer === 'sent-back';
    const earlier = new Map(files.map(({ path, after }) => [path, after]));
    work.story = isSentBack ? { ...work.story, round: work.story.round + 1, earlier } : Work.newStory();
    const before = this.unheard.get(work.conversation)?.notes ?? [];
    this.unheard.set(work.conversation, { notes: [...before, ...notes], isSentBack });
  }
}
