import { LRUCache } from 'lru-cache';
import { Outside } from '../../egress/outside';
import { parseEndpoint } from '../../policy/matching/endpoint';
import { parseNetPattern } from '../../policy/matching/net-rules';
import type { Policy } from '../../policy/policy';
import type { Grant } from '../../protocol/grants';
import { netRulesOf } from '../../secrets/destinations';

const CACHED_PORT_LISTS = 2000;

function localPortsNamedBy(pattern: string): number[] {
  const { port } = parseNetPattern(pattern);
  // A `deny` rule covers a bare connection whatever its paths.
  const rules = netRulesOf('deny', [pattern]);
  const names = (one: number, address: string): boolean =>
    rules.matches(parseEndpoint(`localhost:${one}`, undefined, address)).some(({ direct }) => direct);
  return (port === null ? [80, 443] : [port]).filter((one) => names(one, '127.0.0.1') || names(one, '::1'));
}

/** What the proxies of all sandboxes share: the way out of this machine, and the local ports that rules name. */
export class NetworkRoutes {
  private madeOutside: Outside | undefined;
  /** By a policy's hash or a grant's id. Every command asks, and a policy may have thousands of patterns. */
  private readonly localPorts = new LRUCache<string, number[]>({ max: CACHED_PORT_LISTS });

  get outside(): Outside {
    return (this.madeOutside ??= new Outside(process.env));
  }

  /** The ports of this machine's loopback that a policy or one of these grants opens. */
  localPortsOpenedBy(policy: Policy, grants: Grant[]): number[] {
    const opening = policy.netRules.filter(({ effect }) => effect === 'allow' || effect === 'ask');
    const patterns = opening.flatMap(({ net = [] }) => net);
    const granted = grants.flatMap(({ id, action, pattern }) =>
      action === 'net' ? this.portsOf(id, [pattern]) : [],
    );
    return [...this.portsOf(policy.hash, patterns), ...granted];
  }

  private portsOf(key: string, patterns: string[]): number[] {
    const ports = this.localPorts.get(key) ?? patterns.flatMap(localPortsNamedBy);
    this.localPorts.set(key, ports);
    return ports;
  }
}
