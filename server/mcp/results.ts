import type { ToolResult } from '../protocol/mcp';
import { fromAirlock } from '../support/text';

/** Progress is reported often enough for any client's timeout. */
const PROGRESS_MS = 2000;

export function textBlocks(texts: string[]): ToolResult['content'] {
  return texts.map((text) => ({ type: 'text', text }));
}

/** Marks notes as Airlock's own words. */
export function markedAsAirlocks(notes: (string | undefined | false)[]): string[] {
  return notes.flatMap((note) => (note ? [fromAirlock(note)] : []));
}

export function failure(...notes: string[]): ToolResult {
  return { content: textBlocks(markedAsAirlocks(notes)), isError: true };
}

export function waitingFor(review: string): string {
  return `Airlock: waiting for ${review}, in VS Code or \`airlock review\``;
}

export interface Progress {
  /** This is called with a review's id, and with null once the call no longer waits for a person. */
  waiting(review: string | null): void;
  stop(): void;
}

/** Tells a client what its call waits for, again and again. Without `working`, it is silent until a review opens. */
export function reportProgress(send: (message: string) => void, working?: string): Progress {
  let message = working;
  const timer = setInterval(() => message && send(message), PROGRESS_MS);
  return {
    waiting(review) {
      message = review ? waitingFor(review) : working;
      if (message) send(message);
    },
    stop: () => clearInterval(timer),
  };
}
