// One review of edits that have landed already. An approval accepts them, a skipped file is reverted, and a denial
// reverts them all. Sending them back leaves the files as they are. `landed-turns.ts` says when one is opened.
import type { Verdict } from '../../judge/judge';
import type { TurnAccount } from '../../protocol/reviews';
import { type Choice, Proposal } from '../../review/proposal';
import { rebaseChange } from '../../review/rebase';
import type { Declined } from '../../review/subject';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import type { ChangeSet, Entry } from '../../workspace/files/change-set';
import { displayPath, readEntry, sameEntry } from '../../workspace/files/entries';
import type { Announce } from '../../workspace/history/announce';
import { NetChanges, type PendingFile } from '../../workspace/net-changes/net-changes';
import { admit } from '../admit';
import type { Question } from '../ask';
import type { Call } from '../call';
import { describeAlterations, nameList } from '../changes/change-report';
import { changeAsPerson } from '../controls/persons-changes';
import { landedTurnKind } from '../kinds/landed-turn';
import { readAccount } from './account';

/** What a review says beside its files. */
export interface Story extends Pick<TurnAccount, 'prompts' | 'closing' | 'round'> {
  since: string;
  /** By path, the files as they were last sent back. */
  earlier?: Map<string, Entry | null>;
}

export interface LandedEnding {
  answer: 'settled' | 'sent-back' | 'none';
  /** What the agent must be told. */
  notes: string[];
}

const pathsOf = (changes: { path: string }[]): string[] => changes.map(({ path }) => path);

export class LandedReview {
  private readonly net: NetChanges;
  private readonly remarks: string[] = [];
  private declined: Declined | undefined;

  constructor(
    private readonly call: Call,
    private readonly files: PendingFile[],
    private readonly story: Story,
  ) {
    this.net = new NetChanges(call.files.history, call.root);
  }

  async run(): Promise<LandedEnding> {
    const { call } = this;
    const input = {
      target: nameList(call.root, pathsOf(this.files)),
      question: (decision: Verdict) => this.question(decision),
      settle: (choice: Choice) => this.settle(choice),
    };
    const ruling = await admit(call, landedTurnKind, input);
    if (ruling.allowed) {
      const outcome = ruling.notes.length > 0 ? 'modified' : 'executed';
      await call.record(call.outcome(outcome, ruling.notes.join('\n') || undefined)).catch(logError);
      return { answer: 'settled', notes: [...ruling.notes, ...this.remarks] };
    }
    if (!this.declined?.byPerson) return { answer: 'none', notes: [] };
    const { isSentBack, reason } = this.declined;
    if (!isSentBack) return { answer: 'settled', notes: await this.revertAll(reason) };
    const request = reason ?? 'Look them over, and improve them.';
    return {
      answer: 'sent-back',
      notes: [`the user sent your changes back. They are still in the files. ${request}`],
    };
  }

  private question(decision: Verdict): Question {
    const { call, files } = this;
    const { since, earlier, ...told } = this.story;
    const names = new Set(pathsOf(files).map((path) => displayPath(call.root, path)));
    const { hosts, ...account } = readAccount(call.services, [call.session.state.identity], since, names);
    const doubtful = new Set(pathsOf(files.filter(({ isDoubtful }) => isDoubtful)));
    const changes = files.map(({ path, before, after }) => ({ path, before, after }));
    return {
      action: 'write',
      target: decision.target,
      decision,
      scopes: [],
      proposal: new Proposal(call.root, changes, {
        landed: true,
        earlier,
        mayBeYours: (path) => doubtful.has(path),
      }),
      undo: 'These edits are in your files already. A denial reverts them, and a revert can be undone.',
      connections: hosts,
      turn: { ...told, ...account },
      isPatient: true,
      passOnRemarks: (remarks) => this.remarks.push(remarks),
      declined: (answer) => (this.declined = answer),
    };
  }

  private asPerson<Result>(work: (announce: Announce) => Promise<Result>): Promise<Result> {
    return changeAsPerson(this.call.services, this.call.root, work);
  }

  /** The person typed over what the review showed, so whatever has been saved since is merged in. */
  private typedChanges({ altered }: Choice): ChangeSet {
    return altered.map(({ change: { path, after }, proposed: { after: shown } }) => {
      const disk = readEntry(path);
      if (sameEntry(disk, shown)) return { path, before: disk, after };
      const { change, conflict } = rebaseChange({ path, before: shown, after }, disk);
      if (!conflict) return change;
      throw new Refusal(
        `${displayPath(this.call.root, path)} was changed meanwhile in the lines that you edited: edit the file itself`,
      );
    });
  }

  private settle(choice: Choice): Promise<string[]> {
    const { call, net } = this;
    const skipped = new Set(pathsOf(choice.skipped));
    return this.asPerson(async (announce) => {
      const reverts = await this.reverting(skipped);
      const changes = [...this.typedChanges(choice), ...reverts];
      if (changes.length > 0) await net.takeBack(call.session.id, changes, announce, reverts);
      net.acceptAsSeen(this.files.filter(({ path }) => !skipped.has(path)));
      const reverted = `the user reverted your changes to ${nameList(call.root, [...skipped])}.`;
      return [...describeAlterations(call.root, choice.altered), ...(skipped.size > 0 ? [reverted] : [])];
    });
  }

  /** The files are looked at anew, so that what the person has saved since stays. */
  private async reverting(paths: Set<string>): Promise<ChangeSet> {
    const { session } = this.call;
    const files = await this.net.pending((owner, path) => owner === session.id && paths.has(path));
    return files.map(({ path, before, after }) => ({ path, before: after, after: before }));
  }

  private async revertAll(reason: string | null): Promise<string[]> {
    const { call, net, files } = this;
    const why = reason ? `, with this reason: ${reason}` : '.';
    try {
      await this.asPerson(async (announce) => {
        const changes = await this.reverting(new Set(pathsOf(files)));
        if (changes.length > 0) await net.takeBack(call.session.id, changes, announce, changes);
      });
      return [`the user reverted your changes to ${nameList(call.root, pathsOf(files))}${why}`];
    } catch (error) {
      const note = `The changes could not be reverted: ${describeError(error)}.`;
      await call.record(call.outcome('failed', note)).catch(logError);
      return [`the user said no to your changes${why}`, note];
    }
  }
}
