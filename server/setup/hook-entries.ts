import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { Refusal } from '../support/errors';
import { shellQuote } from '../support/text';
import type { AgentSetup } from './agent';
import type { SettingsFile } from './settings-file';

/** Longer than any review may last: a hook that times out lets the call run. */
export const HOLD_SECONDS = 86_400;

const hook = z.looseObject({ command: z.string().optional(), bash: z.string().optional() });
/** Some agents list an event's hooks, and some list groups of them. */
const entries = z.array(hook.extend({ hooks: z.array(hook).optional() }));
type Entry = z.output<typeof entries>[number];
type Hooks = Pick<AgentSetup, 'hasHooks' | 'addHooks' | 'removeHooks'>;

/** For an event that can stop a call. Status 2 with some text is the one failure that every agent takes for a no. */
export function guardLine(launcher: string, agent: string, event: string): string {
  return `${shellQuote(launcher)} ${agent} ${event} || { echo "Airlock's hook did not allow this call." >&2; exit 2; }`;
}

/** For any other event, where status 2 would swallow a prompt, or alarm the model for nothing. */
export function reportLine(launcher: string, agent: string, event: string): string {
  return `${shellQuote(launcher)} ${agent} ${event} || exit 1`;
}

/** Keeps one entry for each wanted event under "hooks" in an agent's settings, beside the user's own. */
export function hookEntries(
  agent: string,
  guardEvent: string,
  wantedFor: (launcher: string) => Record<string, object>,
): Hooks {
  const ours = new RegExp(`airlock-hook'? ${agent}\\b`);
  const isOurs = ({ command, bash }: z.output<typeof hook>): boolean => ours.test(command ?? bash ?? '');
  const holdsOurs = (entry: Entry): boolean => entry.hooks?.some(isOurs) ?? isOurs(entry);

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
      // By its text, so that a hook in a list of an unknown shape is reported, not left behind in silence.
      if (!ours.test(JSON.stringify(value))) continue;
      for (const [at, entry] of [...entriesOf(settings, event).entries()].reverse()) {
        const inner = [...(entry.hooks ?? []).entries()].filter(([, one]) => isOurs(one)).reverse();
        if (holdsOurs(entry) && inner.length === (entry.hooks?.length ?? 0))
          settings.set(['hooks', event, at], undefined);
        else for (const [index] of inner) settings.set(['hooks', event, at, 'hooks', index], undefined);
      }
      if (entriesOf(settings, event).length === 0) settings.set(['hooks', event], undefined);
      if (present().length === 0) settings.set(['hooks'], undefined);
    }
  }

  return {
    hasHooks: (settings) => entriesOf(settings, guardEvent).some(holdsOurs),
    removeHooks,
    addHooks(settings, launcher) {
      const wanted = Object.entries(wantedFor(launcher));
      const missing = wanted.filter(
        ([event, entry]) => !entriesOf(settings, event).some((one) => isDeepStrictEqual(one, entry)),
      );
      if (missing.length === 0) return;
      removeHooks(settings);
      for (const [event, entry] of wanted) settings.set(['hooks', event, -1], entry);
    },
  };
}

/** For a file that must name its format's version. That goes with the last hook, so that the file can go too. */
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
