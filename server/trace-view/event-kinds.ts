// This is the one table of trace events. An event that is added to `TraceEvent` does not compile until it has an
// entry here, which redaction, the store, alerts, the panel, the exports and the terminal all read. An event that
// names a call must also be handled in `trace/fold.ts`, which the compiler checks too.
import { describeScopes } from '../protocol/scope';
import type { TracedAccess, TraceEvent } from '../protocol/trace';
import { count } from '../support/text';
import { dateAndTime, shortHash } from './formats';

/**
 * `verbatim` is for ids, hashes and fixed words, on which queries depend. All else is searched for secrets:
 * `output` after its colours are removed, and `arguments` and `diff` within size limits of their own.
 */
export type TextTreatment = 'verbatim' | 'redacted' | 'output' | 'arguments' | 'diff';

/** The names of the fields that hold text, at any depth. Those of `args` and `scopes` count as one field. */
type TextFields<Value> = Value extends (infer Item)[]
  ? TextFields<Item>
  : Value extends object
    ? {
        [Name in keyof Value]-?: Name extends 'args' | 'scopes'
          ? Name
          : NonNullable<Value[Name]> extends string | string[]
            ? Name
            : TextFields<Value[Name]>;
      }[keyof Value]
    : never;

export interface Notice<Event> {
  /** The panel, the HTML report and the OpenTelemetry span all show this sentence. */
  sentence(event: Event): string;
  /** The panel shows these further lines once the row is selected. */
  details: ((event: Event) => string[]) | null;
  spanAttributes: ((event: Event) => Record<string, string | string[]>) | null;
  /** `airlock trace` lists the event among the calls under this word. Null leaves it out. */
  terminalLabel: ((event: Event) => string) | null;
}

export interface EventKind<Event, Field extends PropertyKey = string> {
  /** Says which row of a session's list the event starts. With `part of call`, it adds to its call's row. */
  row: 'call' | 'part of call' | 'prompt' | 'notice' | 'alert' | 'none';
  texts: Record<Field, TextTreatment>;
  /** This is true where a change to files or permissions follows, so that the event must survive a power cut. */
  isSynced: boolean;
  /** Gives the files and hosts that the event names, for searches and for alerts about new hosts. */
  touches: ((event: Event) => Pick<TracedAccess, 'action' | 'target' | 'connection'>[]) | null;
  /** Whether the event shows that the agent no longer owes the result of an edit, so that its silence is no alert. */
  endsSilence: boolean;
  /** This is null for a prompt, a call and a part of a call, which have views of their own. */
  notice: Notice<Event> | null;
}

type EventOfType<Type> = Extract<TraceEvent, { type: Type }>;

const EVENT_KINDS: {
  [Type in TraceEvent['type']]: EventKind<EventOfType<Type>, Exclude<TextFields<EventOfType<Type>>, 'type'>>;
} = {
  session: {
    row: 'none',
    texts: {
      session: 'verbatim',
      workspace: 'verbatim',
      user: 'verbatim',
      conversation: 'verbatim',
      sandbox: 'verbatim',
      parent: 'verbatim',
      expires: 'verbatim',
      agent: 'redacted',
      task: 'redacted',
      scopes: 'redacted',
      labels: 'redacted',
    },
    isSynced: false,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: (event) =>
        [
          `${event.user} started a session with ${event.agent}.`,
          event.scopes && `Its scope is ${describeScopes(event.scopes)}.`,
          event.expires && `It expires at ${dateAndTime(event.expires)}.`,
          event.labels && `It carries the labels ${event.labels.join(', ')}.`,
        ]
          .filter(Boolean)
          .join(' '),
      details: null,
      spanAttributes: null,
      terminalLabel: null,
    },
  },
  prompt: {
    row: 'prompt',
    texts: { prompt: 'verbatim', text: 'redacted' },
    isSynced: false,
    touches: null,
    endsSilence: true,
    notice: null,
  },
  call: {
    row: 'call',
    texts: {
      call: 'verbatim',
      subagent: 'verbatim',
      draft: 'verbatim',
      prompt: 'verbatim',
      level: 'verbatim',
      shell: 'verbatim',
      audit: 'verbatim',
      action: 'verbatim',
      policy: 'verbatim',
      effect: 'verbatim',
      rule: 'verbatim',
      source: 'verbatim',
      risk: 'verbatim',
      id: 'verbatim',
      kind: 'verbatim',
      parent: 'verbatim',
      calls: 'verbatim',
      expires: 'verbatim',
      agent: 'redacted',
      tool: 'redacted',
      target: 'redacted',
      reason: 'redacted',
      scopes: 'redacted',
      args: 'arguments',
    },
    isSynced: false,
    touches: (event) => [event],
    endsSilence: true,
    notice: null,
  },
  review: {
    row: 'part of call',
    texts: { call: 'verbatim', review: 'verbatim' },
    isSynced: false,
    touches: null,
    endsSilence: true,
    notice: null,
  },
  answer: {
    row: 'part of call',
    texts: {
      call: 'verbatim',
      review: 'verbatim',
      answer: 'verbatim',
      approver: 'verbatim',
      digest: 'verbatim',
      expires: 'verbatim',
      before: 'verbatim',
      after: 'verbatim',
      reason: 'redacted',
      path: 'redacted',
    },
    isSynced: true,
    touches: null,
    endsSilence: true,
    notice: null,
  },
  accesses: {
    row: 'part of call',
    texts: {
      call: 'verbatim',
      action: 'verbatim',
      effect: 'verbatim',
      outcome: 'verbatim',
      rule: 'verbatim',
      source: 'verbatim',
      kind: 'verbatim',
      policy: 'verbatim',
      address: 'verbatim',
      target: 'redacted',
      host: 'redacted',
      method: 'redacted',
      reason: 'redacted',
      path: 'redacted',
      proposed: 'diff',
      landed: 'diff',
    },
    isSynced: true,
    touches: ({ accesses }) => accesses,
    endsSilence: false,
    notice: null,
  },
  outcome: {
    row: 'part of call',
    texts: {
      call: 'verbatim',
      outcome: 'verbatim',
      note: 'redacted',
      stopped: 'redacted',
      withheld: 'redacted',
      output: 'output',
    },
    isSynced: false,
    touches: null,
    endsSilence: true,
    notice: null,
  },
  undo: {
    row: 'notice',
    texts: { call: 'verbatim', user: 'verbatim', rewind: 'verbatim', paths: 'redacted', failed: 'redacted' },
    isSynced: true,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ user, paths, redo, failed, rewind }) => {
        // A rewind names no by-products.
        const files =
          paths.length > 1 ? count(paths.length, 'file') : (paths[0] ?? "git's or dependencies' files");
        const how = rewind ? (redo ? ', by undoing a rewind' : ', in a rewind') : '';
        return failed === undefined
          ? `${user} ${redo ? 'brought' : 'took'} back the changes to ${files}${how}.`
          : `The changes to ${files} were not ${redo ? 'brought' : 'taken'} back after all: ${failed}`;
      },
      details: ({ paths }) => paths,
      spanAttributes: null,
      terminalLabel: ({ redo, call, rewind, revert }) =>
        redo ? 'redo' : rewind ? 'rewind' : call && !revert ? 'undo' : 'revert',
    },
  },
  grant: {
    row: 'notice',
    texts: {
      grant: 'verbatim',
      approver: 'verbatim',
      expires: 'verbatim',
      action: 'verbatim',
      reason: 'redacted',
      pattern: 'redacted',
    },
    isSynced: true,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ approver, action, pattern, expires, reason }) =>
        `${approver} granted ${action} ${pattern}${expires ? ` until ${dateAndTime(expires)}` : ''}: ${reason}`,
      details: null,
      spanAttributes: null,
      terminalLabel: null,
    },
  },
  revoke: {
    row: 'notice',
    texts: { grant: 'verbatim', user: 'verbatim', action: 'verbatim', pattern: 'redacted' },
    isSynced: false,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ user, grant, action, pattern }) =>
        `${user} revoked ${action ? `the grant of ${action} ${pattern}` : grant}.`,
      details: null,
      spanAttributes: null,
      terminalLabel: null,
    },
  },
  pause: {
    row: 'notice',
    texts: { user: 'verbatim', until: 'redacted' },
    isSynced: false,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ user, until }) =>
        until === null
          ? `The pause was ended by ${user}.`
          : `${user} paused Airlock until ${dateAndTime(until)}. Calls are recorded, and not judged.`,
      details: null,
      spanAttributes: null,
      terminalLabel: null,
    },
  },
  policy: {
    row: 'notice',
    texts: { policy: 'verbatim' },
    isSynced: false,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ policy }) => `The policy is now ${shortHash(policy)}.`,
      details: null,
      spanAttributes: null,
      terminalLabel: null,
    },
  },
  alert: {
    row: 'alert',
    texts: { kind: 'verbatim', calls: 'verbatim', message: 'redacted', subject: 'redacted' },
    isSynced: false,
    touches: null,
    endsSilence: false,
    notice: {
      sentence: ({ message }) => message,
      details: null,
      spanAttributes: ({ kind, calls }) => ({ 'airlock.alert.kind': kind, 'airlock.call.ids': calls }),
      terminalLabel: null,
    },
  },
  teardown: {
    row: 'notice',
    texts: { revoked: 'verbatim', reason: 'redacted', problems: 'redacted', checked: 'redacted' },
    isSynced: false,
    touches: null,
    endsSilence: true,
    notice: {
      sentence: ({ reason }) => `The session ended: ${reason}`,
      details: ({ checked = [], revoked = [], problems }) => [
        ...(checked.length > 0 ? [`Checked for: ${checked.join(', ')}`] : []),
        ...(revoked.length > 0 ? [`Revoked: ${revoked.join(', ')}`] : []),
        ...problems,
      ],
      spanAttributes: null,
      terminalLabel: null,
    },
  },
};

/** A trace that a later version wrote may hold an event that this one does not know. */
const UNKNOWN_KIND: EventKind<TraceEvent> = {
  row: 'notice',
  texts: {},
  isSynced: false,
  touches: null,
  endsSilence: false,
  notice: null,
};

/** The functions of the entry must be given this same event, which the types cannot express. */
export function kindOf({ type }: TraceEvent): EventKind<TraceEvent> {
  return Object.hasOwn(EVENT_KINDS, type) ? (EVENT_KINDS[type] as EventKind<TraceEvent>) : UNKNOWN_KIND;
}

/** Returns whether the event is a call or a part of one. An undo names a call too, but has a row of its own. */
export function belongsToCall(event: TraceEvent): boolean {
  const { row } = kindOf(event);
  return row === 'call' || row === 'part of call';
}
