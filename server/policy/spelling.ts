/** Advice that names the known word which was most likely meant, or nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const name = closest(typed, known);
  return name && `; did you mean \`${name}\`?`;
}

/** Empty where no known word is near. */
export function closest(typed: string, known: Iterable<string>): string {
  const word = typed.trim().toLowerCase().slice(0, 64);
  let best = { distance: Math.max(1, Math.ceil(word.length / 3)) + 1, name: '' };
  for (const name of known) {
    const distance = editDistance(word, name.toLowerCase().slice(0, 64));
    if (distance < best.distance) best = { distance, name };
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
