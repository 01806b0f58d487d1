import { isReview, type CallDetails, type StoredEvent } from '../../protocol/trace';
import type { Few, SessionDigest } from '../../protocol/trace-panel';
import { oneLine } from '../../support/text';
import { describeAccess, refusedAccesses } from '../../trace-view/account';
import { countLines } from '../../trace-view/patch';
import { hostOf, labelOf, plainPath, shownTarget, touchesOf } from '../../protocol/words/targets';
import { mayHideFailure } from '../../protocol/words/status-words';

/** Each list of a summary holds this many. Its view folds most of them away. */
const SHOWN = 100;

type ItemOf<Name extends keyof SessionDigest> = SessionDigest[Name]['first'][number];

function few<Item>(items: Map<string, Item>, rank: (item: Item) => number = () => 0): Few<Item> {
  return { first: [...items.values()].sort((a, b) => rank(a) - rank(b)).slice(0, SHOWN), total: items.size };
}

const largestFirst = ({ added, removed }: ItemOf<'changed'>): number => -added - removed;

/** Sums a session up, for the panel and the report alike. */
export class DigestBuilder {
  private readonly asked = new Map<string, string>();
  private readonly changed = new Map<string, ItemOf<'changed'>>();
  private readonly drafted = new Map<string, ItemOf<'changed'>>();
  private readonly ran = new Map<string, ItemOf<'ran'>>();
  private readonly refused = new Map<string, ItemOf<'refused'>>();
  private readonly reached = new Map<string, ItemOf<'reached'>>();

  constructor(private readonly workspace: string) {}

  addEvent(event: StoredEvent): void {
    if (event.type === 'prompt') this.asked.set(event.prompt, oneLine(event.text.replace(/\s+/g, ' '), 200));
  }

  addCall(call: CallDetails): void {
    if (!call.undone) this.addChanges(call, call.draft === undefined ? this.changed : this.drafted);
    // Once a draft has landed, its review says what changed.
    if (call.tool === 'draft' && (call.outcome === 'executed' || call.outcome === 'modified'))
      this.drafted.clear();
    this.addRefusals(call);
    this.addHosts(call);
    // The later writes of a process are a call with its command's text, but no run of it.
    if (call.action !== 'run' || call.result === 'denied' || call.tool === 'background') return;
    const { target, result, status, id } = call;
    const times = (this.ran.get(target)?.times ?? 0) + 1;
    this.ran.delete(target);
    this.ran.set(target, {
      command: oneLine(target, 200),
      result,
      status,
      mayHideFailure: mayHideFailure(target),
      times,
      call: id,
    });
  }

  finish(): SessionDigest {
    const latestFirst = new Map([...this.ran].reverse());
    return {
      asked: few(this.asked),
      changed: few(this.changed, largestFirst),
      drafted: few(this.drafted, largestFirst),
      ran: few(latestFirst, ({ status }) => Number(!status)),
      refused: few(this.refused),
      reached: few(this.reached, ({ times }) => -times),
    };
  }

  private addChanges(call: CallDetails, changed: Map<string, ItemOf<'changed'>>): void {
    const landed = new Map(call.diffs.map((diff) => [plainPath(this.workspace, diff.path), diff.landed]));
    // An edit that has accesses may name several files in its own target.
    for (const touch of call.accesses.length > 0 || isReview(call)
      ? call.accesses
      : [{ ...call, kind: undefined }]) {
      const { action, outcome } = touch;
      if ((action !== 'write' && action !== 'delete') || (outcome !== 'executed' && outcome !== 'modified'))
        continue;
      const path = plainPath(this.workspace, touch.target);
      if (/(^|\/)\.git\//.test(path)) continue;
      const before = changed.get(path);
      const now = touch.kind ?? (action === 'delete' ? 'delete' : 'modify');
      const { added, removed } = countLines(landed.get(path) ?? '');
      if (before?.kind === 'create' && now === 'delete') changed.delete(path);
      else
        changed.set(path, {
          path,
          kind: before?.kind === 'create' ? 'create' : before && now === 'create' ? 'modify' : now,
          added: added + (before?.added ?? 0),
          removed: removed + (before?.removed ?? 0),
          isUnjudged: call.result === 'unjudged' || Boolean(before?.isUnjudged),
          call: call.id,
        });
    }
  }

  private addRefusals(call: CallDetails): void {
    if (call.sentBack) return;
    const accesses = refusedAccesses(call).map((access) =>
      describeAccess({ ...access, target: shownTarget(this.workspace, access) }),
    );
    const all = call.result === 'denied' ? [labelOf(this.workspace, call)] : [...accesses, ...call.withheld];
    for (const what of all) {
      const known = this.refused.get(what) ?? { what: oneLine(what, 200), times: 0, call: call.id };
      this.refused.set(what, { ...known, times: known.times + 1 });
    }
  }

  private addHosts(call: CallDetails): void {
    for (const touch of touchesOf(call)) {
      const host = hostOf(touch);
      // A connection that was cut counts as denied, but what it had sent is out.
      const wentOut = touch.outcome === 'executed' || touch.outcome === 'modified' || touch.connection?.sent;
      if (host === null || !wentOut) continue;
      const known = this.reached.get(host) ?? { host, times: 0, call: call.id };
      this.reached.set(host, { ...known, times: known.times + 1 });
    }
  }
}
