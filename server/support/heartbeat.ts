const beats = new Map<() => void, { every: number; due: number }>();

/** Calls `beat` at this interval until the returned function is called, also during work that calls `keepBeating`. */
export function startHeartbeat(beat: () => void, every: number): () => void {
  const timer = setInterval(beat, every);
  beats.set(beat, { every, due: Date.now() + every });
  return () => {
    clearInterval(timer);
    beats.delete(beat);
  };
}

/** For long loops that do not pause, so that clients do not take the daemon for hung. */
export function keepBeating(): void {
  const now = Date.now();
  for (const [beat, timing] of beats) {
    if (now < timing.due) continue;
    timing.due = now + timing.every;
    beat();
  }
}
