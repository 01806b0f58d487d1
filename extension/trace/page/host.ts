import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ParamsOf, ResultOf } from '../../../server/protocol/messages';
import { describeError } from '../../../server/support/errors';
import type { FromPage, PageState, Place, ToPage, TraceMethod } from '../page-messages';

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): PageState | undefined;
  setState(state: PageState): void;
};

// The editor hands out its API only once to a page.
const editor = acquireVsCodeApi();

export const postToPanel = (message: FromPage): void => editor.postMessage(message);

export const savedPlace = (): Place | undefined => editor.getState()?.place;

/** The editor keeps this across a reload. */
export function saveState(changes: Partial<PageState>): void {
  editor.setState({ workspace: '', ...editor.getState(), ...changes });
}

/** Calls `listener` with each message from the panel, until the returned function is called. */
function listen(listener: (message: ToPage) => void): () => void {
  const onMessage = ({ data }: MessageEvent<ToPage>): void => listener(data);
  window.addEventListener('message', onMessage);
  return () => window.removeEventListener('message', onMessage);
}

export function askDaemon<M extends TraceMethod>(
  method: M,
  params: Omit<ParamsOf<M>, 'folder'>,
): Promise<ResultOf<M>> {
  const id = crypto.getRandomValues(new Uint32Array(2)).join('-');
  return new Promise((resolve, reject) => {
    const stopListening = listen((message) => {
      if (message.type !== 'reply' || message.id !== id) return;
      stopListening();
      if (message.error === undefined) resolve(message.result as ResultOf<M>);
      else reject(new Error(message.error));
    });
    postToPanel({ type: 'request', id, method, params });
  });
}

export function useMessages(listener: (message: ToPage) => void): void {
  // Another component's listener may cause a render during a message, and one that is added then would miss it.
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => listen((message) => latest.current(message)), []);
}

/** Returns a number that rises with each change that `matters`. */
export function useChanges(matters: (change: Extract<ToPage, { type: 'changed' }>) => boolean): number {
  const [changes, setChanges] = useState(0);
  useMessages((message) => {
    if (message.type === 'changed' && (!message.sessions || matters(message)))
      setChanges((before) => before + 1);
  });
  return changes;
}

/** Returns a number that rises each second while `running`. */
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
  const queue = useRef<{ next?: typeof load; busy: boolean }>({ busy: false }).current;
  const work = async (): Promise<void> => {
    queue.busy = true;
    for (let next; (next = queue.next);) {
      queue.next = undefined;
      try {
        setLoaded({ data: await next() });
      } catch (error) {
        setLoaded(({ data }) => ({ data, error: describeError(error) }));
      }
    }
    queue.busy = false;
  };
  useLayoutEffect(() => {
    queue.next = load;
    if (!queue.busy) void work();
  }, inputs);
  return loaded;
}

/** Follows a number that rises, but at most once in so many milliseconds. It is for loads that read a whole trace. */
export function useSlowly(changes: number, every: number): number {
  const [followed, setFollowed] = useState(changes);
  const latest = useRef(changes);
  latest.current = changes;
  const isBehind = followed !== changes;
  useEffect(() => {
    if (!isBehind) return undefined;
    const timer = setTimeout(() => setFollowed(latest.current), every);
    return () => clearTimeout(timer);
  }, [isBehind, followed]);
  return followed;
}
