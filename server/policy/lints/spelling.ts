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
