import type { FreezeSummary } from '../../protocol/session-messages';
import type { TracedCall } from '../../protocol/trace';
import type { Session } from '../../sessions/session';
import { describeError, Refusal } from '../../support/errors';
import { hostOf, touchesOf } from '../../protocol/words/targets';
import { endEveryLunch } from './grants';
import { resumeAll } from './pause';
import type { Services } from '../services';

/**
 * Stops these sessions, their children, those joined to them and those started with their session tokens. Every
 * call is denied from before this function's first await. `why` follows "because". Gives what could not be cleaned up of each.
 */
export async function freeze(
  services: Services,
  chosen: Session[],
  why: string,
  calls: string[] = [],
): Promise<Map<Session, string[]>> {
  const { sessions, traces } = services;
  const isTied = (from: Session, to: Session): boolean => {
    const { sessionToken: ticket } = sessions.bindingOf(from);
    const isSameToken = ticket !== undefined && ticket === sessions.bindingOf(to).sessionToken;
    return from.isParentOf(to) || sessions.areJoined(from, to) || isSameToken;
  };
  const all = [...new Set(chosen.flatMap((session) => sessions.reach(session, isTied)))];
  const fresh = all.filter(({ state }) => !state.frozen);
  for (const { state } of fresh) state.frozen = why;

  async function stop(session: Session): Promise<[Session, string[]]> {
    const problems: string[] = [];
    // A full disk must not keep anything running.
    const attempt = async (step: () => unknown): Promise<void> => {
      try {
        await step();
      } catch (error) {
        problems.push(describeError(error));
      }
    };
    const message = `The session was frozen, because ${why}.`;
    const alert = {
      type: 'alert' as const,
      kind: 'frozen',
      message,
      calls: chosen.includes(session) ? calls : [],
    };
    const first = [
      () => session.save(),
      () => services.grantsChanged(session),
      () => traces.append(session.workspace.root, session.id, alert),
    ];
    const last = async (): Promise<number> =>
      problems.push(...(await sessions.tearDown(session, 'it was frozen')));
    await Promise.all([...(fresh.includes(session) ? first : []), last].map(attempt));
    return [session, problems];
  }
  return new Map(await Promise.all(all.map(stop)));
}

/** Freezes every session. A new one would still get in by a pause or the lunch switch, so those end too. */
export async function freezeAll(services: Services, why: string): Promise<Map<Session, string[]>> {
  const [frozen, ...endings] = [
    freeze(services, services.sessions.all, why),
    resumeAll(services),
    endEveryLunch(services),
  ];
  const failures = (await Promise.allSettled(endings)).flatMap((one) =>
    one.status === 'rejected'
      ? [`Ending a pause or the lunch switch failed: ${describeError(one.reason)}`]
      : [],
  );
  const stopped = await frozen;
  if (stopped.size === 0 && failures.length > 0) throw new Refusal(failures.join(' '));
  for (const problems of stopped.values()) problems.push(...failures);
  return stopped;
}

function summarise(calls: TracedCall[]): Pick<FreezeSummary, 'hosts' | 'hostCommands' | 'tools'> {
  const hosts = new Map<string, number | null>();
  const tools = new Map<string, number>();
  const hostCommands: string[] = [];
  for (const call of calls) {
    for (const touch of touchesOf(call)) {
      const host = hostOf(touch);
      const { connection } = touch;
      // A connection that was cut counts as denied, but what it had sent is out.
      const wentOut = touch.outcome === 'executed' || touch.outcome === 'modified' || !!connection?.sent;
      if (host === null || !wentOut) continue;
      const before = hosts.get(host) ?? null;
      hosts.set(host, connection ? (before ?? 0) + connection.sent : before);
    }
    if (call.action === 'tool') tools.set(call.target, (tools.get(call.target) ?? 0) + 1);
    if (call.action === 'run' && (call.host ?? call.level === 'checked')) hostCommands.push(call.target);
  }
  return {
    hosts: [...hosts].map(([host, sent]) => ({ host, sent })),
    hostCommands,
    tools: [...tools].map(([tool, count]) => ({ tool, calls: count })),
  };
}

/** Tells a person what a frozen session did that cannot be undone, from the traces of its whole conversation. */
export function freezeSummary(
  { traces, repositoryGrants: standing }: Services,
  session: Session,
  problems: string[],
): FreezeSummary {
  const { identity } = session.state;
  const calls = traces
    .sessions(identity.workspace)
    .filter(({ conversation }) => conversation === identity.conversation)
    .reverse()
    .flatMap((one) => traces.calls(identity.workspace, one.session))
    .filter(({ result }) => result !== 'denied');
  return { ...identity, ...summarise(calls), standing: standing.usable(session.workspace), problems };
}
