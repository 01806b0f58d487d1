// sandbox-runtime writes the Seatbelt profile. These are the rules for which it has no option, or too wide a one.
// They come last, and of the rules that match an operation the last one decides.
import { shellQuote } from '../../support/text';
import type { SeatbeltRules } from './rules';

/** The system's services that ordinary tools need, beyond the library's own list. None gives out a credential. */
export const SERVICES = [
  // Go and pip have it check certificates.
  'com.apple.trustd.agent',
  // File watchers.
  'com.apple.FSEvents',
  // Tools in Rust, such as uv, ask it for the system's proxy, and crash without an answer.
  'com.apple.SystemConfiguration.configd',
];

const FIXED_RULES = [
  // `(deny default)` leaves open the variables of the user's other processes, which hold their tokens.
  '(deny sysctl-read (sysctl-name-regex #"procargs"))',
  '(deny process-info-pidinfo)',
  '(allow process-info-pidinfo (target self) (target same-sandbox))',
  // /dev/stdout and `>(…)` are names for descriptors that the command has already.
  '(allow file-write-data (regex #"^/dev/fd/[0-9]+$"))',
  // Apple's Bash ignores TMPDIR for a here-document. It removes the file as soon as it has opened it.
  '(allow file-write-data (literal "/private/var/tmp"))',
  '(allow file-read-data file-read-metadata file-write* file-write-create file-write-unlink (regex #"^/private/var/tmp/sh-thd[-.][^/]+$"))',
];

const filters = (kind: string, values: string[]): string =>
  values.map((value) => `(${kind} ${JSON.stringify(value)})`).join(' ');

/**
 * The library's `allowLocalBinding` would open every service on this machine, and UDP too. Here only TCP is opened,
 * and not to the closed ports.
 */
function localPortRules(closedPorts: number[]): string[] {
  return [
    '(allow network-bind network-inbound (local tcp "*:*"))',
    '(allow network-outbound (remote tcp "localhost:*"))',
    ...closedPorts.map((port) => `(deny network-outbound (remote tcp "localhost:${port}"))`),
  ];
}

function ownRules({ privateFolders, allowWrite, closedPorts, terminal }: SeatbeltRules): string[] {
  return [
    ...FIXED_RULES,
    // Where a policy opens the folder around Airlock's own, the library closes that again with all that is in it.
    `(allow file-read* file-write* file-write-create file-write-unlink ${filters('subpath', privateFolders)})`,
    // A link in the place of one of these would lead the daemon, which is not confined, anywhere.
    `(deny file-write-unlink ${filters('literal', allowWrite)})`,
    // What the user types into another terminal may be a password.
    ...(terminal ? [] : ['(deny file-read-data (regex #"^/dev/ttys"))']),
    ...(closedPorts ? localPortRules(closedPorts) : []),
  ];
}

/** Adds Airlock's rules to the library's shell text, in which the quoted profile stands just before `command`. */
export function withOwnRules(wrapped: string, command: string, rules: SeatbeltRules): string {
  if (!wrapped.endsWith(`' ${command}`)) throw new Error('its library gave a command of an unknown form');
  const added = shellQuote(`\n${ownRules(rules).join('\n')}\n`);
  return `${wrapped.slice(0, -command.length - 1)}${added} ${command}`;
}
