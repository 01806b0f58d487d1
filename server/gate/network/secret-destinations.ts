import type { SecretSpec } from '../../../policy-schema/schema';
import { type Destination, isLoopback, showDestination } from '../../egress/destination';
import type { ConnectionRequest } from '../../egress/gatekeeper';
import { HAS_SCHEME, parseEndpoint, splitPort } from '../../policy/matching/endpoint';
import { NetRules } from '../../policy/matching/net-rules';

const compiled = new WeakMap<SecretSpec, Record<'hosts' | 'secure' | 'clear', NetRules>>();

/** Patterns as a rule of their own, to match them as the engine would. */
export function rulesOf(effect: 'allow' | 'deny', net: string[]): NetRules {
  return new NetRules([{ name: '', key: '', source: null, origin: 'file', effect, net, private: true }]);
}

function destinationsOf(spec: SecretSpec): Record<'hosts' | 'secure' | 'clear', NetRules> {
  const known = compiled.get(spec);
  if (known) return known;
  const withPorts = spec.net.flatMap((text) => {
    const { host, port } = splitPort(text);
    return port === null && !HAS_SCHEME.test(text) ? [`${host}:80`, `${host}:443`] : [text];
  });
  const rules = {
    // A `deny` rule covers a bare connection whatever its paths.
    hosts: rulesOf('deny', withPorts),
    secure: rulesOf('allow', spec.net),
    clear: rulesOf(
      'allow',
      spec.net.filter((text) => /^(http|ws):/i.test(text)),
    ),
  };
  compiled.set(spec, rules);
  return rules;
}

function endpointOf({ host }: Destination, target: string): ReturnType<typeof parseEndpoint> {
  return parseEndpoint(target, undefined, host === 'localhost' ? '127.0.0.1' : undefined);
}

/** Whether some request to this host and port may carry the secret. */
export function isSecretHost(spec: SecretSpec, destination: Destination): boolean {
  return destinationsOf(spec).hosts.matches(endpointOf(destination, showDestination(destination))).length > 0;
}

/** A value crosses a network without TLS only where its pattern starts with `http://`. */
export function isDue(spec: SecretSpec, { destination, request }: ConnectionRequest): boolean {
  if (!request) return false;
  const { secure, clear } = destinationsOf(spec);
  const rules = request.url.startsWith('https:') || isLoopback(destination.host) ? secure : clear;
  return rules.matches(endpointOf(destination, request.url)).length > 0;
}
