import { createContext, Script } from 'node:vm';
import { describeError, Refusal } from '../../support/errors';
import type { Range } from './secret-patterns';

const TIME_LIMIT_MS = 200;
const MAX_STALLS = 3;

function compileUserPattern(source: string): RegExp {
  try {
    // Unicode mode is needed for `\p{…}`, and refuses common escapes such as `\-`.
    return new RegExp(source, /\\[pPu]\{/.test(source) ? 'gmu' : 'gm');
  } catch (error) {
    throw new Refusal(`trace.redact: ${describeError(error)}`);
  }
}

/** Searches texts with a person's own regular expressions, which may be slow enough to hang the daemon. */
export class UserPatterns {
  private readonly patterns: RegExp[];
  private readonly callTask = new Script('task()');
  private context: { task?: () => void } | undefined;

  constructor(sources: string[]) {
    this.patterns = sources.map(compileUserPattern);
  }

  /** Returns the matches in each text, or null for a text that could not be searched in time. */
  findMatches(texts: string[]): (Range[] | null)[] {
    const { patterns } = this;
    if (patterns.length === 0) return texts.map(() => []);
    const results: (Range[] | null)[] = [];
    for (let stalls = 0; stalls < MAX_STALLS && results.length < texts.length; stalls++) {
      const first = results.length;
      this.runBriefly(() => {
        for (const text of texts.slice(first)) {
          const matches = patterns.flatMap((pattern) => [...text.matchAll(pattern)]);
          results.push(matches.map((match) => [match.index, match.index + match[0].length]));
        }
      });
      // A text is given up only once it has had a whole turn to itself.
      if (results.length === first) results.push(null);
    }
    return texts.map((_, index) => results[index] ?? null);
  }

  /** Runs the task until it ends or its time is up. Only `vm` can interrupt a regular expression. */
  private runBriefly(task: () => void): void {
    const context = (this.context ??= createContext({}));
    context.task = task;
    try {
      this.callTask.runInContext(context, { timeout: TIME_LIMIT_MS });
    } catch {
      // The caller sees how far the task got.
    } finally {
      delete context.task;
    }
  }
}
