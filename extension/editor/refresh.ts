import * as vscode from 'vscode';

/** Runs `work` a moment after it is asked for, once for a whole burst, and never twice at a time. */
export function coalesced(work: () => unknown, onError: (error: unknown) => void, delay = 100): () => void {
  let scheduled = false;
  let last = Promise.resolve();
  const run = async (): Promise<void> => {
    scheduled = false;
    await work();
  };
  return () => {
    if (scheduled) return;
    scheduled = true;
    setTimeout(() => {
      last = last.then(run).catch(onError);
    }, delay);
  };
}

export function every(milliseconds: number, work: () => void): vscode.Disposable {
  const timer = setInterval(work, milliseconds);
  return new vscode.Disposable(() => clearInterval(timer));
}
