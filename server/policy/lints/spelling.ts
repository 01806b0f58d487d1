/** Some of these are spelled much like `allow`. */
const MEANS_DENY = /^((dis|un|no[nt]?|never|don'?t)[-_ ]?al+ow|block|forbid|reject|refuse|prohibit|denied)/;

/** Advice that names the known word which was most likely meant, or nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const name = closest(typed, known);
  return name && `; did you mean \`${name}\`?`;
}

/** Empty where no known word is near. */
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

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}
