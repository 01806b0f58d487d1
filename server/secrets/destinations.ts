import { type Destination, isLoopback, showDestination } from '../egress/destination';
import type { ConnectionRequest } from '../egress/gatekeeper';
import { HAS_SCHEME, parseEndpoint, splitPort } from '../policy/matching/endpoint';
import { NetRules } from '../policy/matching/net-rules';

/** Makes a rule of bare patterns, to match them as the engine would. */
export function netRulesOf(effect: 'allow' | 'deny', net: string[]): NetRules {
  return new NetRules([{ name: '', key: '', source: null, origin: 'file', effect, net, private: true }]);
}

function endpointOf({ host }: Destination, target: string): ReturnType<typeof parseEndpoint> {
  return parseEndpoint(target, undefined, host === 'localhost' ? '127.0.0.1' : undefined);
}

/** Where one secret may be sent, by its `net` patterns. */
export class SecretDestinations {
  private readonly hosts: NetRules;
  private readonly withTls: NetRules;
  private readonly withoutTls: NetRules;

  constructor(patterns: string[]) {
    const withPorts = patterns.flatMap((text) => {
      const { host, port } = splitPort(text);
      return port === null && !HAS_SCHEME.test(text) ? [`${host}:80`, `${host}:443`] : [text];
    });
    const unencrypted = patterns.filter((text) => /^(http|ws):/i.test(text));
    // A `deny` rule covers a bare connection whatever its paths.
    this.hosts = netRulesOf('deny', withPorts);
    this.withTls = netRulesOf('allow', patterns);
    this.withoutTls = netRulesOf('allow', unencrypted);
  }

  /** Whether some request to this host and port may carry the secret. */
  includesHost(destination: Destination): boolean {
    return this.hosts.matches(endpointOf(destination, showDestination(destination))).length > 0;
  }

  /** A value crosses a network without TLS only where its pattern starts with `http://`. */
  includesRequest({ destination, request }: ConnectionRequest): boolean {
    if (!request) return false;
    const rules =
      request.url.startsWith('https:') || isLoopback(destination.host) ? this.withTls : this.withoutTls;
    return rules.matches(endpointOf(destination, request.url)).length > 0;
  }
}
