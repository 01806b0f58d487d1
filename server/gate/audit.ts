// Takes out of a call's events what its rules say is not recorded, before they reach the trace. All that reads a
// trace, such as the exports and OpenTelemetry, therefore needs no care of its own.
import { resolve } from 'node:path';
import type { Draft } from '../drafts/draft';
import type { Judge } from '../judge/judge';
import { type Action, type Audit, isFileAction } from '../protocol/decision';
import { isInByProductFolder } from '../protocol/dependency-folders';
import type { TracedAccess, TracedDiff, TraceEvent } from '../protocol/trace';
import { analyse } from '../shell/analyse';

/** What a call's level is found from. */
export interface Audited {
  action: Action;
  target: string;
  args: Record<string, unknown>;
}

/** Gives a judge for this moment, or null where the policy has no rule that records less. */
type JudgeIfLowering = () => Judge | null;

/** Leaves of a target what says which thing was decided on: a command's programs, and a request's host. */
function withoutArguments(action: Action, target: string): string {
  if (action === 'net')
    return /^[a-z][\w+.-]*:\/\//i.test(target) ? (URL.parse(target)?.origin ?? '…') : target;
  if (action !== 'run') return target;
  const analysis = analyse(target);
  const commands = 'limit' in analysis ? [] : analysis.commands.filter(({ needsNoRule }) => !needsNoRule);
  const programs = new Set(commands.flatMap(({ words: [program] }) => (program?.known ? program.text : [])));
  return `${[...programs].join(', ')} …`.trimStart();
}

/** How much of one call is recorded. All copies of the call share it. */
export class CallAudit {
  /** This is fixed as the call opens, so that what it was promised still holds if the policy changes while it runs. */
  private level: Audit = 'full';
  /** The level of a file or a connection of which no rule speaks. */
  private inherited: Audit = 'full';
  /** Whether a diff or a URL was left out, which the call's last note might quote. */
  private hasLeftOutPart = false;
  /** For a draft's review: the files that calls with a lower level wrote in it. */
  private unrecorded = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly cwd: string,
  ) {}

  open({ action, target, args }: Audited, judge: Judge | null): void {
    const method = typeof args.method === 'string' ? args.method : undefined;
    this.level = (judge && this.levelOf(judge, { action, target, args, method })) ?? 'full';
    // An edit's target is only one of its files, which must not take the others off the record.
    this.inherited = isFileAction(action) ? 'full' : this.level;
  }

  /** Returns the events as they are recorded. */
  filter(events: TraceEvent[], judgeIfLowering: JudgeIfLowering, draft?: Draft): TraceEvent[] {
    return events.map((event): TraceEvent => {
      if (event.type === 'call') this.open(event, judgeIfLowering());
      if (event.type === 'call' && draft?.id === event.target)
        this.unrecorded = new Set(draft.record.unrecorded);
      if (event.type === 'accesses' && draft) this.noteUnrecorded(draft, event.accesses);
      if (event.type === 'accesses') return this.filterAccesses(event, judgeIfLowering());
      const { level } = this;
      if (event.type === 'outcome' && (level !== 'full' || this.hasLeftOutPart)) {
        // A note may quote a diff or a tool's error. That of a denial quotes the arguments at most.
        const note = event.outcome === 'denied' && level !== 'none' ? event.note : undefined;
        return { ...event, note, output: level === 'full' ? event.output : undefined };
      }
      if (event.type === 'answer' && level === 'none' && event.approver === null)
        return { ...event, reason: null };
      if (event.type !== 'call' || level === 'full') return event;
      if (level === 'input') return { ...event, audit: level };
      const { action, target, rule } = event;
      // The reason for a command quotes the part of it that decided.
      const reason =
        action === 'run' ? `${rule ? `Rule \`${rule}\`` : 'No rule'} decided this.` : event.reason;
      return { ...event, audit: level, args: {}, target: withoutArguments(action, target), reason };
    });
  }

  private noteUnrecorded(draft: Draft, accesses: TracedAccess[]): void {
    if (this.inherited === 'full') return;
    const { unrecorded = [] } = draft.record;
    const written = accesses.filter(({ kind, target }) => kind && !isInByProductFolder(target));
    const all = new Set([...unrecorded, ...written.map(({ target }) => target)]);
    if (all.size > unrecorded.length) draft.save({ unrecorded: [...all] });
  }

  private filterAccesses(event: Extract<TraceEvent, { type: 'accesses' }>, judge: Judge | null): TraceEvent {
    if (!judge && this.level === 'full' && this.unrecorded.size === 0) return event;
    const accesses = event.accesses.map((access): TracedAccess => {
      const { action, target, connection } = access;
      if (action !== 'run' && action !== 'net') return access;
      const method = connection?.method ?? undefined;
      const own = action === 'net' && judge ? this.levelOf(judge, { action, target, method }) : undefined;
      return (own ?? this.inherited) === 'none'
        ? {
            ...access,
            target: withoutArguments(action, target),
            ...(action === 'run' && { reason: undefined }),
          }
        : access;
    });
    const diffs = event.diffs?.filter(({ path, proposed }: TracedDiff) => {
      const action = proposed.split('\n', 2)[1] === '+++ /dev/null' ? 'delete' : 'write';
      const own = judge ? this.levelOf(judge, { action, target: path }) : undefined;
      if (own) return own === 'full';
      return (judge ? this.inherited : this.level) === 'full' && !this.unrecorded.has(path);
    });
    this.hasLeftOutPart ||=
      diffs?.length !== event.diffs?.length ||
      accesses.some(({ target }, at) => target !== event.accesses[at]?.target);
    return { ...event, accesses, diffs };
  }

  private levelOf(
    judge: Judge,
    access: Omit<Audited, 'args'> & Partial<Audited> & { method?: string },
  ): Audit | undefined {
    const { action, target } = access;
    const file = isFileAction(action) && { target: resolve(this.root, target), canonical: true };
    return judge.audit({ ...access, ...file, cwd: this.cwd });
  }
}
