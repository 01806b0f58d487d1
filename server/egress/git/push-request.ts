// Plays the remote's part in a push, towards the sandbox's git: it lists the remote's refs, and takes the request.
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import { FLUSH, packet, type PacketReader, section } from './packets';

/** What a remote says before a push. */
export interface Advertisement {
  /** An object's id and a name each. `.have` names an object that the remote has under no ref of its own. */
  refs: [id: string, name: string][];
  capabilities: string[];
}

export interface RefUpdate {
  ref: string;
  /** Null where the ref is new. */
  from: string | null;
  /** Null where the ref is deleted. */
  to: string | null;
}

export interface PushRequest {
  updates: RefUpdate[];
  capabilities: string[];
  /** The values of `--push-option`. */
  options: string[];
}

const NO_REFS = 'capabilities^{}';
/** The daemon packs the objects anew, so it offers nothing that depends on the sandbox's own bytes, as a signature does. */
const PASSED_ON =
  /^(report-status(-v2)?|delete-refs|side-band-64k|quiet|atomic|ofs-delta|push-options|(object-format|agent)=[!-~]+)$/;
const UPDATE = /^([\da-f]{40}|[\da-f]{64}) ([\da-f]{40}|[\da-f]{64}) (refs\/[^\p{Cc}\s~^:?*[\\]+)$/u;
const MAX_BAND_BYTES = 65_000;

const unlessZero = (id: string): string | null => (/^0+$/.test(id) ? null : id);

function splitCapabilities([first = '', ...others]: string[]): { lines: string[]; capabilities: string[] } {
  const [line = '', listed = ''] = first.split('\0');
  return { lines: [line, ...others], capabilities: listed.split(' ').filter((one) => PASSED_ON.test(one)) };
}

export function parseAdvertisement(given: string[]): Advertisement {
  const { lines, capabilities } = splitCapabilities(given);
  const refs = lines.flatMap((line): Advertisement['refs'] => {
    const [, id, name = ''] = /^([\da-f]{40,64}) (\S+)$/.exec(line) ?? [];
    return id && name !== NO_REFS ? [[id, name]] : [];
  });
  return { refs, capabilities };
}

/** It asks for a pack that needs no other objects, since the sandbox may have some that are nowhere else here. */
export function formatAdvertisement({ refs, capabilities }: Advertisement): Buffer {
  const zero = '0'.repeat(capabilities.includes('object-format=sha256') ? 64 : 40);
  const [first = `${zero} ${NO_REFS}`, ...others] = refs.map((ref) => ref.join(' '));
  return section([`${first}\0${[...capabilities, 'no-thin'].join(' ')}`, ...others]);
}

/** Reads up to the pack. Gives null where git has nothing to push, or has left. */
export async function readPushRequest(
  input: PacketReader,
  { refs }: Advertisement,
): Promise<PushRequest | null> {
  const given = (await input.section())?.filter((line) => !line.startsWith('shallow '));
  if (!given?.length) return null;
  const { lines, capabilities } = splitCapabilities(given);
  const current = new Map(refs.map(([id, name]) => [name, id]));
  const updates = lines.map((line) => {
    const [, from = '', to = '', ref] = UPDATE.exec(line) ?? [];
    // A review would be wrong about what is overwritten if it believed another old value than the remote's.
    if (!ref || unlessZero(from) !== (current.get(ref) ?? null) || from === to)
      throw new Refusal(`this is no update of one of the remote's refs: ${oneLine(line)}`);
    return { ref, from: unlessZero(from), to: unlessZero(to) };
  });
  if (new Set(updates.map(({ ref }) => ref)).size < updates.length)
    throw new Refusal('a ref is pushed twice');
  const options = capabilities.includes('push-options') ? ((await input.section()) ?? []) : [];
  if (options.some((option) => /[\0\n]/.test(option))) throw new Refusal('a push option holds a line break');
  return { updates, capabilities, options };
}

export function formatPushRequest({ updates, capabilities, options }: PushRequest): Buffer {
  const lines = updates.map(({ ref, from, to }, index) => {
    const zero = '0'.repeat((from ?? to ?? '').length);
    return packet(`${from ?? zero} ${to ?? zero} ${ref}${index === 0 ? `\0 ${capabilities.join(' ')}` : ''}`);
  });
  const listed = capabilities.includes('push-options') ? [...options.map(packet), FLUSH] : [];
  return Buffer.concat([...lines, FLUSH, ...listed]);
}

/** A remote's report. Each result is `ok REF` or `ng REF WHY`. */
export function formatReport({ capabilities }: PushRequest, results: string[]): Buffer {
  const report = section(['unpack ok', ...results]);
  if (!capabilities.includes('side-band-64k')) return report;
  const bands: Buffer[] = [];
  for (let start = 0; start < report.length; start += MAX_BAND_BYTES)
    bands.push(packet(Buffer.concat([Buffer.of(1), report.subarray(start, start + MAX_BAND_BYTES)])));
  return Buffer.concat([...bands, FLUSH]);
}
