import { type Destination, isLoopback, showDestination } from '../../egress/destination';
import type { ConnectionRequest } from '../../egress/gatekeeper';
import { strictest } from '../../policy/decide';
import { STRICTNESS } from '../../protocol/decision';
import { parseEndpoint } from '../../policy/matching/endpoint';
import type { Policy } from '../../policy/policy';
import { getOrCreate } from '../../policy/matching/wildcard';
import type { Call } from '../call';
import type { Verdict } from '../../judge/judge';

/** Connections that open this close together share one look at the policy's files. */
const POLICY_FRESH_MS = 10;

/** A verdict, and the addresses that it is about. */
interface Judged {
  verdict: Verdict;
  addresses: string[];
}

export const targetOf = ({ destination, request }: ConnectionRequest): string =>
  request?.url ?? showDestination(destination);

export const describeRequest = ({ destination, request }: ConnectionRequest): string =>
  request ? `${request.method} ${request.url}` : showDestination(destination);

/** Names the rule, or the default, that gave a verdict. */
export const ruleOf = ({ rule, source }: Verdict): string => `${rule} ${source}`;

const spellingsOf = ({ host, port }: Destination): string[] =>
  (host === 'localhost' ? [host, '127.0.0.1', '[::1]'] : [host]).map((name) => `${name}:${port}`);

/**
 * What the policy says of one command's connections. A command may open thousands alike in a second, so answers
 * are cached while the policy, the session's labels and grants, and the clock's second stay the same.
 */
export class ConnectionVerdicts {
  private readonly judged = new Map<string, Judged>();
  private readonly inspected = new Map<string, boolean>();
  private cacheStamp = '';
  private read: { policy: Policy; time: number } | undefined;

  constructor(private readonly call: Call) {}

  get policy(): Policy {
    const now = performance.now();
    if (!this.read || now - this.read.time > POLICY_FRESH_MS)
      this.read = { policy: this.call.policy, time: now };
    return this.read.policy;
  }

  /** Makes the next answer look at the policy's files again. */
  refresh(): void {
    this.read = undefined;
  }

  /** Judges a name alone, or with each of its addresses. */
  of(connection: ConnectionRequest, resolved: string[]): Judged {
    this.dropStale();
    const key = `${connection.request?.method} ${targetOf(connection)} ${resolved.join()}`;
    const judged = this.judged.get(key) ?? this.judge(connection, resolved);
    // Under a limit, each use can change the answer.
    if (judged.verdict.limitKeys.length === 0) this.judged.set(key, judged);
    return judged;
  }

  inspects({ destination }: ConnectionRequest): boolean {
    this.dropStale();
    return getOrCreate(this.inspected, showDestination(destination), () => {
      const judge = this.call.judge();
      return (
        spellingsOf(destination).some((target) => judge.inspects(target)) ||
        this.policy.secrets.some((spec) => this.call.secrets.destinationsOf(spec).includesHost(destination))
      );
    });
  }

  strayRule({ destination }: ConnectionRequest): string | undefined {
    const { pool, ceiling } = this.policy;
    return spellingsOf(destination)
      .flatMap((target) => [pool, ceiling].map((layer) => layer?.rules.net.strayRule(parseEndpoint(target))))
      .find(Boolean)?.name;
  }

  private dropStale(): void {
    const stamp = JSON.stringify([
      this.policy.hash,
      this.call.session.state.labels,
      this.call.grants.map(({ id }) => id),
      this.call.halt,
      Math.floor(Date.now() / 1000),
    ]);
    if (stamp === this.cacheStamp) return;
    this.cacheStamp = stamp;
    this.judged.clear();
    this.inspected.clear();
  }

  private judge(connection: ConnectionRequest, resolved: string[]): Judged {
    const judge = this.call.judge();
    const access = {
      action: 'net',
      target: targetOf(connection),
      method: connection.request?.method,
      cwd: this.call.root,
    } as const;
    if (resolved.length === 0) return { verdict: judge.access(access), addresses: [] };
    const verdicts = resolved.map((address) => judge.access({ ...access, address }));
    if (!isLoopback(connection.destination.host)) {
      const all = (key: 'labels' | 'limitKeys'): string[] => [
        ...new Set(verdicts.flatMap((one) => one[key])),
      ];
      return {
        verdict: { ...strictest(verdicts), labels: all('labels'), limitKeys: all('limitKeys') },
        addresses: resolved,
      };
    }
    // A rule may name just one of this machine's two own addresses.
    const verdict = verdicts.reduce((best, next) =>
      STRICTNESS[next.effect] < STRICTNESS[best.effect] ? next : best,
    );
    return { verdict, addresses: resolved.filter((_, index) => verdicts[index]?.effect === verdict.effect) };
  }
}
