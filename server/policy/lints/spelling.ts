import { distance as editDistance } from 'fastest-levenshtein';

/** These words mean `deny`, although some are spelled much like `allow`. */
const MEANS_DENY = /^((dis|un|no[nt]?|never|don'?t)[-_ ]?al+ow|block|forbid|reject|refuse|prohibit|denied)/;

/** Returns advice that names the known word which was most likely meant, or an empty text. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const name = closest(typed, known);
  return name && `; did you mean \`${name}\`?`;
}

/** Returns the known word that is spelled most like the typed one, or an empty text where none is near. */
export function closest(typed: string, known: Iterable<string>): string {
  const word = typed.trim().toLowerCase().slice(0, 64);
  const names = [...known];
  if (names.includes('deny') && MEANS_DENY.test(word)) return 'deny';
  let best = { distance: Math.max(1, Math.ceil(word.length / 3)) + 1, name: '' };
  for (const name of names) {
    const distance = editDistance(word, name.toLowerCase().slice(0, 64));
    if (distance < best.distance && (name !== 'allow' || distance <= 1)) best = { distance, name };
  }
  return best.name;
}

/**
 * Returns whether one name looks like a slip of the fingers for another. This is far stricter than `closest`, because
 * here the typed name may well be right: `v2` is no slip for `v1`, nor `a.js` for `a.ts`.
 */
export function isSlipFor(typed: string, known: string): boolean {
  if (typed === known || Math.abs(typed.length - known.length) > 1) return false;
  const [one, other] = [typed.toLowerCase(), known.toLowerCase()];
  if (one === other) return true;
  const [short, long] = one.length <= other.length ? [one, other] : [other, one];
  if (short.length < 3 || /\d/.test(one + other)) return false;
  let at = 0;
  while (short[at] === long[at]) at++;
  const swapped = short.slice(0, at) + short.charAt(at + 1) + short.charAt(at) + short.slice(at + 2);
  if (swapped === long || short.replaceAll('_', '-') === long.replaceAll('_', '-')) return true;
  if (/^(.*)\.yml \1\.yaml$/.test(`${short} ${long}`)) return true;
  const extension = (name: string): string => /(?<=.)\.[^.]+$/.exec(name)?.[0] ?? '';
  if (extension(short) !== extension(long)) return false;
  if (short.length === long.length) return short.length >= 7 && short.slice(at + 1) === long.slice(at + 1);
  const isPlural = long[at] === 's' && at === short.length - extension(short).length;
  return short.slice(at) === long.slice(at + 1) && (short.length >= 5 || isPlural);
}

/** Returns the known name for which the typed one is a slip, unless the typed one is known itself. */
export function meantBy(typed: string, known: readonly string[]): string | undefined {
  return known.includes(typed) ? undefined : known.find((name) => isSlipFor(typed, name));
}
