import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ParamsOf, ResultOf } from '../../../server/protocol/messages';
import { describeError } from '../../../server/support/errors';
import type { FromPage, ToPage, TraceMethod } from '../page-messages';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const editor = acquireVsCodeApi();
const listeners = new Set<(message: ToPage) => void>();
let requests = 0;

window.addEventListener('message', ({ data }: MessageEvent<ToPage>) => {
  for (const listener of listeners) listener(data);
});

export const tell = (message: FromPage): void => editor.postMessage(message);

export function ask<M extends TraceMethod>(
  method: M,
  params: Omit<ParamsOf<M>, 'folder'>,
): Promise<ResultOf<M>> {
  const id = ++requests;
  return new Promise((resolve, reject) => {
    const listener = (message: ToPage): void => {
      if (message.type !== 'reply' || message.id !== id) return;
      listeners.delete(listener);
      if (message.error === undefined) resolve(message.result as ResultOf<M>);
      else reject(new Error(message.error));
    };
    listeners.add(listener);
    tell({ type: 'request', id, method, params });
  });
}

export function useMessages(listener: (message: ToPage) => void): void {
  useLayoutEffect(() => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  });
}

/** A number that rises with each change that `matters`. */
export function useChanges(matters: (change: Extract<ToPage, { type: 'changed' }>) => boolean): number {
  const [changes, setChanges] = useState(0);
  useMessages((message) => {
    if (message.type === 'changed' && (!message.sessions || matters(message)))
      setChanges((before) => before + 1);
  });
  return changes;
}

/** A number that rises each second while `running`. */
export function useSeconds(running: boolean): number {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    if (!running) return undefined;
    const timer = setInterval(() => setSeconds((before) => before + 1), 1000);
    return () => clearInterval(timer);
  }, [running]);
  return seconds;
}

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/** Loads again whenever the inputs change, one load at a time, and keeps the last result meanwhile. */
export function useLoaded<T>(load: () => Promise<T> | T, inputs: unknown[]): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const turn = useRef<{ next?: typeof load; busy: boolean }>({ busy: false }).current;
  const work = async (): Promise<void> => {
    turn.busy = true;
    for (let next; (next = turn.next);) {
      turn.next = undefined;
      try {
        setLoaded({ data: await next() });
      } catch (error) {
        setLoaded(({ data }) => ({ data, error: describeError(error) }));
      }
    }
    turn.busy = false;
  };
  useLayoutEffect(() => {
    turn.next = load;
    if (!turn.busy) void work();
  }, inputs);
  return loaded;
}
