// Builds the shell lines that call Airlock's launcher, and adds them to or removes them from an agent's settings.
// On Windows every agent gives its hook lines to PowerShell, so they are written for that, in its version 5.1 too.
// Airlock knows its own entries by the launcher's name in them, and leaves all others as they are.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { CONFIRMED_STATUS } from '../../../protocol/transport/endpoint';
import { Refusal } from '../../../support/errors';
import { powerShellQuote, shellQuote } from '../../../support/text';
import type { AgentSetup } from './agent-setup';
import type { SettingsFile } from './settings-file';

/** A hook's timeout must be longer than any review may last, because a hook that times out lets the call run. */
export const REVIEW_TIMEOUT_SECONDS = 86_400;

/** An agent shows this while its hook runs, which is long enough to read only where a review waits. */
export const WAITING_MESSAGE = 'Airlock: if this waits, answer in VS Code or `airlock review`';

const line = z.string().optional();
const hook = z.looseObject({ command: line, bash: line, powershell: line });
const lineOf = ({ command, bash, powershell }: z.output<typeof hook>): string =>
  command ?? bash ?? powershell ?? '';
/** Some agents list an event's hooks, and some list groups of them. */
const entries = z.array(hook.extend({ hooks: z.array(hook).optional() }));
type Entry = z.output<typeof entries>[number];
type Hooks = Pick<AgentSetup, 'hasHooks' | 'installedLines' | 'hasAllHooks' | 'addHooks' | 'removeHooks'>;

/**
 * An emptied launcher exits 0 and prints nothing, which looks like no opinion. Only an undamaged one gives this
 * status.
 */
const CONFIRMATION = ` --confirm; [ $? = ${CONFIRMED_STATUS} ]`;
/** The hook line gives this advice itself, because a damaged launcher cannot. */
const ADVICE = ' If no cause is given, run: airlock doctor';

/** PowerShell would end with status 1 for any failure, which most agents take for a yes. So the line sets its own. */
const POWERSHELL_CONFIRMATION = ` --confirm; if ($LASTEXITCODE -eq ${CONFIRMED_STATUS}) { exit 0 }`;

export const isConfirming = (line: string): boolean =>
  line.includes(CONFIRMATION) || line.includes(POWERSHELL_CONFIRMATION);

const inPowerShell = (launcher: string, agent: string, event: string): string =>
  `& ${powerShellQuote(`${launcher}.cmd`)} ${agent} ${event}`;

/** Leaves out the parts that an installed entry works without. */
function essentials(entry: object): unknown {
  const text = JSON.stringify(entry, (key, value: unknown) => (key === 'statusMessage' ? undefined : value));
  return JSON.parse(text.replaceAll(CONFIRMATION, '').replaceAll(ADVICE, ''));
}

/**
 * Builds the line for an event that can stop a call.
 * Status 2 with some text is the one failure that every agent takes for a no.
 * `reply` is for an agent that then takes the reason from the standard output.
 */
export function blockingLine(launcher: string, agent: string, event: string, reply?: string): string {
  const why = `Airlock's hook did not allow this call.${ADVICE}`;
  if (process.platform === 'win32') {
    const start = inPowerShell(launcher, agent, event) + POWERSHELL_CONFIRMATION;
    const replies = reply === undefined ? [] : [powerShellQuote(reply)];
    return [start, ...replies, `[Console]::Error.WriteLine(${powerShellQuote(why)})`, 'exit 2'].join('; ');
  }
  const printReply = reply === undefined ? '' : `echo ${shellQuote(reply)}; `;
  const deny = `{ ${printReply}echo "${why}" >&2; exit 2; }`;
  return `${shellQuote(launcher)} ${agent} ${event}${CONFIRMATION} || ${deny}`;
}

/** A `PreToolUse` entry that may wait for a review. Some agents have their user trust it again if any of it changes. */
export function reviewingHook(launcher: string, agent: string): object {
  const command = blockingLine(launcher, agent, 'PreToolUse');
  return {
    type: 'command',
    command,
    timeout: REVIEW_TIMEOUT_SECONDS,
    onFailure: 'block',
    statusMessage: WAITING_MESSAGE,
  };
}

/** Builds the line for any other event. There, status 2 would discard a prompt or alarm the model for nothing. */
export function reportLine(launcher: string, agent: string, event: string): string {
  if (process.platform === 'win32')
    return `${inPowerShell(launcher, agent, event)}; if ($LASTEXITCODE -ne 0) { exit 1 }`;
  return `${shellQuote(launcher)} ${agent} ${event} || exit 1`;
}

/** The entry for the end of a turn, at which its review may wait. */
export function turnEndHook(launcher: string, agent: string, event: string): object {
  const command = reportLine(launcher, agent, event);
  return { type: 'command', command, timeout: REVIEW_TIMEOUT_SECONDS, statusMessage: WAITING_MESSAGE };
}

/**
 * Maintains one entry for each wanted event under "hooks" in an agent's settings, beside the user's own.
 * `keepsWorkingLines` is for an agent that skips a hook whose text has changed until the user trusts it again.
 */
export function hookEntries(
  agent: string,
  guardEvent: string,
  wantedFor: (launcher: string) => Record<string, object>,
  { keepsWorkingLines = false } = {},
): Hooks {
  const ours = new RegExp(`airlock-hook(\\.cmd)?'? ${agent}\\b`);
  const isOurs = (one: z.output<typeof hook>): boolean => ours.test(lineOf(one));
  const containsOurs = (entry: Entry): boolean => entry.hooks?.some(isOurs) ?? isOurs(entry);

  function entriesOf(settings: SettingsFile, event: string): Entry[] {
    const parsed = z.object({ [event]: entries.default([]) }).safeParse(settings.value.hooks ?? {});
    if (!parsed.success)
      throw new Refusal(
        `"hooks" in the settings of ${agent} has an unknown shape: ${z.prettifyError(parsed.error)}`,
      );
    return parsed.data[event] ?? [];
  }

  function removeHooks(settings: SettingsFile): void {
    const present = (): [string, unknown][] => Object.entries(settings.value.hooks ?? {});
    for (const [event, value] of present()) {
      // The search is by text, so that a hook in a list of an unknown shape is reported and not silently left behind.
      if (!ours.test(JSON.stringify(value))) continue;
      for (const [at, entry] of [...entriesOf(settings, event).entries()].reverse()) {
        const inner = [...(entry.hooks ?? []).entries()].filter(([, one]) => isOurs(one)).reverse();
        if (containsOurs(entry) && inner.length === (entry.hooks?.length ?? 0))
          settings.set(['hooks', event, at], undefined);
        else for (const [index] of inner) settings.set(['hooks', event, at, 'hooks', index], undefined);
      }
      if (entriesOf(settings, event).length === 0) settings.set(['hooks', event], undefined);
      if (present().length === 0) settings.set(['hooks'], undefined);
    }
  }

  function containsAll(settings: SettingsFile, launcher: string, form: (entry: object) => unknown): boolean {
    return Object.entries(wantedFor(launcher)).every(([event, entry]) =>
      entriesOf(settings, event).some((one) => isDeepStrictEqual(form(one), form(entry))),
    );
  }

  return {
    hasHooks: (settings) => entriesOf(settings, guardEvent).some(containsOurs),
    hasAllHooks: (settings, launcher) => containsAll(settings, launcher, essentials),
    installedLines: (settings) =>
      Object.entries(wantedFor('airlock-hook')).flatMap(([event, wanted]) =>
        entriesOf(settings, event)
          .flatMap((entry) => entry.hooks ?? [entry])
          .filter(isOurs)
          .map((one) => ({
            event,
            line: lineOf(one),
            canBlock: isConfirming(JSON.stringify(wanted)),
          })),
      ),
    removeHooks,
    addHooks(settings, launcher) {
      const form = keepsWorkingLines ? essentials : (entry: object): object => entry;
      if (containsAll(settings, launcher, form)) return;
      removeHooks(settings);
      for (const [event, entry] of Object.entries(wantedFor(launcher)))
        settings.set(['hooks', event, -1], entry);
    },
  };
}

/**
 * Also maintains the "version" field that some hook files need. It is removed with the last hook, so that the
 * file can go too.
 */
export function versioned(hooks: Hooks): Hooks {
  return {
    ...hooks,
    addHooks(settings, launcher) {
      if (settings.value.version === undefined) settings.set(['version'], 1);
      hooks.addHooks(settings, launcher);
    },
    removeHooks(settings) {
      const before = settings.text;
      hooks.removeHooks(settings);
      if (settings.text !== before && Object.keys(settings.value).join() === 'version')
        settings.set(['version'], undefined);
    },
  };
}
