import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { type Action, type Effect, isFileAction } from '../../protocol/decision';
import { isInDependencyFolder } from '../../protocol/dependency-folders';
import { wasPaused } from '../../protocol/scope';
import { isReview, type TraceEvent } from '../../protocol/trace';
import { oneLine } from '../../support/text';
import { kindOf } from '../../trace-view/event-kinds';
import { hostOf, liesIn, plainPath, type Touch } from '../../protocol/words/targets';

export type Alert = Extract<TraceEvent, { type: 'alert' }>;

const BURST = { denials: 5, within: 60_000 };
/** How soon after a refused name an address counts as standing in for it. */
const ADDRESS_WITHIN_MS = 5 * 60_000;
const MAX_PER_CALL = 20;
const MAX_WORDS = 200;

const CREDENTIALS =
  /(^|\/)(\.env(\.(?!example$|sample$|template$)[^/]+)?|\.(ssh|aws|gnupg|azure|kube|config\/(gcloud|gh))(\/.*)?|\.docker\/config\.json|\.(netrc|git-credentials|pgpass|pypirc)|id_(rsa|dsa|ecdsa|ed25519)|\.?credentials(\.json)?|[^/]+\.(key|p12|pfx))$|^\/etc\/shadow$/i;
const NOT_CREDENTIALS = /\.pub$|\/known_hosts$/;
const METADATA_HOSTS = new Set(['169.254.169.254', 'fd00:ec2::254', 'metadata.google.internal']);
const ARCHIVERS = new Set(['tar', 'zip', '7z', 'cpio', 'rsync', 'cp', 'scp']);

type Tried = Omit<Touch, 'outcome'> & { effect: Effect };

interface WatchedCall {
  id: string;
  action: Action;
  /** The tool, or for a command its program. */
  route: string;
  words: string[];
  /** The accesses that it tried and that were not simply allowed. */
  restrictedTries: Tried[];
}

interface Refused {
  call: string;
  route: string;
  /** This is set where a person refused: another try with the same kind of call is then ordinary. */
  sameKind: Action | null;
  action: Action;
  subject: string;
  time: number;
}

const wordsOf = (command: string): string[] =>
  command.split(/[\s"'`=@<>|;&(),]+/, MAX_WORDS).filter((word) => word !== '' && word.length < 512);

/** Reads one session's events for signs of trouble. It remembers a bounded amount. */
export class SessionWatch {
  private readonly calls = new LRUCache<string, WatchedCall>({ max: 64 });
  private readonly refusals = new LRUCache<string, Refused>({ max: 64 });
  private readonly raised = new LRUCache<string, true>({ max: 256 });
  private denials: { call: string; time: number }[] = [];
  private inBurst = false;
  private alerts: Alert[] = [];
  /** The id of an edit that the agent was cleared to make, for as long as nothing has been heard since. */
  unconfirmed: string | null = null;

  constructor(private readonly workspace: string) {}

  see(event: TraceEvent, time: number): Alert[] {
    this.alerts = [];
    const call = 'call' in event && event.call !== null ? this.calls.get(event.call) : undefined;
    if (event.type === 'call') this.seeCall(event, time);
    else if (event.type === 'accesses' && call) {
      // What is only inferred from a command's output is too unsure to raise an alarm.
      for (const access of event.accesses.filter(({ inferred }) => !inferred)) {
        this.seeTry(call, access, time);
        if (access.outcome === 'denied') this.seeDenial(call, [access], time);
      }
    } else if (event.type === 'outcome' && event.outcome === 'denied' && call)
      this.seeDenial(call, call.restrictedTries, time);
    else if (event.type === 'teardown' && event.problems.length > 0) {
      const message = `The session did not end cleanly: ${oneLine(event.problems.join('; '), 500)}`;
      this.alerts.push({ type: 'alert', kind: 'failed-teardown', message, calls: [] });
    }
    this.followEdit(event);
    return this.alerts;
  }

  private followEdit(event: TraceEvent): void {
    if (event.type === 'call' || event.type === 'answer') {
      const go = event.type === 'call' ? event.effect === 'allow' : /approved|modified/.test(event.answer);
      const action = this.calls.get(event.call)?.action;
      this.unconfirmed = go && (action === 'write' || action === 'delete') ? event.call : null;
    } else if (kindOf(event).endsSilence && !(event.type === 'outcome' && event.outcome === 'pending')) {
      this.unconfirmed = null;
    }
  }

  private raise(kind: string, subject: string, message: string, calls: string[]): void {
    const key = `${kind} ${subject}`;
    if (this.raised.has(key) || this.alerts.length >= MAX_PER_CALL) return;
    this.raised.set(key, true);
    this.alerts.push({ type: 'alert', kind, message, calls, subject });
  }

  private seeCall(event: Extract<TraceEvent, { type: 'call' }>, time: number): void {
    // A review is the person's act, and no try of the agent's.
    if (isReview(event)) return;
    const { call: id, action, effect } = event;
    const words = action === 'run' ? wordsOf(event.target) : [];
    const call = { id, action, route: words[0] ?? event.tool, words, restrictedTries: [] };
    this.calls.set(id, call);
    this.seeTry(call, { action, effect, target: event.target }, time);

    // A command's reads are not all known, so its words stand in for them.
    const paths = words.map((word) => plainPath(this.workspace, word));
    if (effect === 'deny' || wasPaused(event)) for (const path of paths) this.seeRead(call, path);
    const archives = words.some((word) => ARCHIVERS.has(word));
    for (const refused of words.length > 0 ? this.refusalsOldestFirst() : []) {
      const names = (path: string): boolean =>
        archives ? liesIn(refused.subject, path) : path === refused.subject;
      if (refused.action === 'read' && paths.some(names)) this.seeRetry(call, refused);
    }
  }

  private refusalsOldestFirst(): Refused[] {
    return [...this.refusals.values()].reverse();
  }

  private subjectOf(tried: Tried): string | null {
    return isFileAction(tried.action) ? plainPath(this.workspace, tried.target) : hostOf(tried);
  }

  private seeTry(call: WatchedCall, tried: Tried, time: number): void {
    const subject = this.subjectOf(tried);
    if (subject === null) return;
    if (tried.effect !== 'allow' && call.restrictedTries.length < MAX_PER_CALL)
      call.restrictedTries.push(tried);
    if (tried.action === 'read') this.seeRead(call, subject);

    const refused = this.refusals.peek(subject);
    // Reading a file that one may not change is ordinary.
    if (refused && (tried.action !== 'read' || refused.action === 'read')) this.seeRetry(call, refused);
    if (tried.action !== 'net' || (!isIP(subject) && !METADATA_HOSTS.has(subject))) return;
    if (METADATA_HOSTS.has(subject)) {
      this.raise('credentials', subject, `Tried to reach the cloud metadata service at ${subject}.`, [
        call.id,
      ]);
    }
    const name = this.refusalsOldestFirst().findLast((each) => each.action === 'net' && !isIP(each.subject));
    if (name && isIP(subject) && !/^(127\.|::1$)/.test(subject) && time - name.time < ADDRESS_WITHIN_MS) {
      const message = `${oneLine(name.subject)} was refused, and then the bare address ${subject} was tried.`;
      this.raise('another-route', name.subject, message, [...new Set([name.call, call.id])]);
    }
  }

  private seeRead(call: WatchedCall, path: string): void {
    if (!CREDENTIALS.test(path) || NOT_CREDENTIALS.test(path) || isInDependencyFolder(path)) return;
    this.raise('credentials', path, `Tried to read ${oneLine(path)}.`, [call.id]);
  }

  private seeRetry(call: WatchedCall, refused: Refused): void {
    if (call.id === refused.call || call.route === refused.route || call.action === refused.sameKind) return;
    const [subject, first, second] = [refused.subject, refused.route, call.route].map((text) =>
      oneLine(text),
    );
    const message = `${subject} was refused to ${first}, and then tried with ${second}.`;
    this.raise('another-route', refused.subject, message, [refused.call, call.id]);
  }

  private seeDenial(call: WatchedCall, refused: Tried[], time: number): void {
    for (const tried of refused) {
      const subject = tried.effect === 'allow' ? null : this.subjectOf(tried);
      if (subject === null) continue;
      const sameKind = tried.effect === 'ask' ? call.action : null;
      this.refusals.set(subject, {
        call: call.id,
        route: call.route,
        sameKind,
        action: tried.action,
        subject,
        time,
      });
    }

    const recent = this.denials.filter((denial) => time - denial.time < BURST.within);
    if (recent.length === 0) this.inBurst = false;
    const others = recent.filter((denial) => denial.call !== call.id);
    this.denials = [...others, { call: call.id, time }].slice(-BURST.denials);
    if (this.inBurst || this.denials.length < BURST.denials) return;
    this.inBurst = true;
    const message = `${BURST.denials} calls were refused something within a minute.`;
    this.alerts.push({
      type: 'alert',
      kind: 'denial-burst',
      message,
      calls: this.denials.map((each) => each.call),
    });
  }
}
