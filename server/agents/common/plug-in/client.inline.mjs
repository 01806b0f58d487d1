// The part that every plug-in of Airlock's shares. It runs in the agent's own process, on Node or Bun, and decides
// nothing: it passes each event to Airlock's hook, and obeys the reply. `setup.ts` defines HOOK above this text.
/* global HOOK */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';

const IS_WINDOWS = process.platform === 'win32';
/** Of the files that the agent has told its model about, this many of the latest may be read. */
const REMEMBERED_FILES = 200;

/** Gives Airlock's reply to one message, and throws where no whole reply comes. No shell is involved. */
function exchange(event, message, signal) {
  const [program, ...words] = HOOK.words;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, [...words, event, '--confirm'], {
      env: { ...process.env, ...HOOK.env },
      // The launcher has a child of its own, and only a whole process group can be ended at once.
      detached: !IS_WINDOWS,
      windowsHide: true,
    });
    const end = () => {
      try {
        process.kill(IS_WINDOWS ? child.pid : -Number(child.pid));
      } catch {
        // It has just ended by itself.
      }
    };
    signal?.addEventListener('abort', end);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.on('error', () => {}).end(JSON.stringify(message));
    child.on('error', reject).on('close', (status) => {
      signal?.removeEventListener('abort', end);
      // An emptied launcher exits 0, so only this status shows that the answer is whole.
      if (status === HOOK.confirmed) resolve(output.stdout);
      else reject(new Error(output.stderr.trim() || `its hook ended with status ${status}`));
    });
  }).then((reply) => JSON.parse(reply));
}

/** Passes on an event that can stop nothing. A failure then changes nothing, since the next call is denied for it. */
export function tell(event, message, signal) {
  return exchange(event, message, signal).catch(() => ({}));
}

/**
 * Gives the tool these arguments, and has it keep them. A plug-in that comes later is handed the same object, and
 * what it assigned there would run without having been judged.
 */
function pin(input, judged) {
  for (const name of Object.keys(input)) delete input[name];
  for (const [name, value] of Object.entries(judged)) {
    const get = () => structuredClone(value);
    Object.defineProperty(input, name, { get, set() {}, enumerable: true, configurable: true });
  }
  Object.preventExtensions(input);
}

/** The tool calls of one agent's process, from their admission until the report on them. */
export class Calls {
  #open = new Map();
  #readable = new Set();

  /** Notes a file or folder of the agent's own that it has pointed its model to, such as a saved output. */
  mayRead(path) {
    if (typeof path !== 'string') return;
    this.#readable.delete(path);
    this.#readable.add(path);
    if (this.#readable.size > REMEMBERED_FILES) this.#readable.delete([...this.#readable][0]);
  }

  /** Asks about a call, and changes its `input` in place. Gives `stop`, a reason, where the tool must not run. */
  async admit(key, call, signal) {
    // Some models use one id for every call, and Airlock would take the second for a repeat.
    const message = { ...call, id: randomUUID(), readable: [...this.#readable] };
    try {
      const reply = await exchange('before-tool', message, signal);
      if (reply.allow !== true) return { ...reply, stop: reply.stop ?? 'Airlock gave no answer.' };
      const asked = structuredClone(call.input);
      if (reply.input) pin(call.input, reply.input);
      this.#open.set(key, { message, asked, note: reply.note });
      return {};
    } catch (error) {
      if (signal?.aborted) return { stop: 'Airlock: the user interrupted this call, so it did not run.' };
      const cause = error.message.replace(/^Airlock denied this call: /, '');
      return { stop: `Airlock denied this call: ${cause}\nIf no cause is given, run: airlock doctor` };
    }
  }

  /**
   * Reports on a call that was admitted, with the arguments that its tool was left with. Gives the `result` to show in
   * place of the tool's, a `note` to add to it, and the arguments that the model `asked` with.
   */
  async report(key, outcome) {
    const open = this.#open.get(key);
    if (!open) return {};
    this.#open.delete(key);
    const reply = await tell('after-tool', { ...open.message, ...outcome });
    return { ...reply, asked: open.asked, note: [open.note, reply.note].filter(Boolean).join('\n') };
  }
}

export const textOf = (parts) => parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
