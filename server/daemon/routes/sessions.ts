import { resolve } from 'node:path';
import type * as z from 'zod';
import { freeze, freezeAll, freezeSummary } from '../../gate/controls/freeze';
import type { SessionInfo, sessionTerms } from '../../protocol/session-messages';
import { checkedScope, readScopeFile } from '../../sessions/scope-file';
import type { Session } from '../../sessions/session';
import { sessionTokenName } from '../../sessions/session-records';
import { userName } from '../../sessions/sessions';
import { Refusal } from '../../support/errors';
import type { Handlers, MethodsIn, RouteContext } from '../handlers';

function infoOf({ state: { identity, scopes, expires, labels, frozen } }: Session): SessionInfo {
  return { ...identity, scopes, expires, labels, frozen };
}

export async function startSession(
  context: RouteContext,
  { folder, scope, scopeFile, parent, share, ...rest }: z.output<typeof sessionTerms>,
): Promise<Session> {
  const { sessions } = context.gate.services;
  const named = (id: string | undefined): Session | undefined => (id === undefined ? id : sessions.get(id));
  if (scope && scopeFile !== undefined) throw new Refusal('give a scope or a scope file, not both');
  return sessions.start({
    ...rest,
    workspace: context.workspaceOf(folder),
    scope:
      scopeFile === undefined
        ? scope && checkedScope(scope, 'the scope')
        : readScopeFile(resolve(folder, scopeFile)),
    parent: named(parent),
    share: named(share),
  });
}

export function sessionRoutes(context: RouteContext): Handlers<MethodsIn<'session'>> {
  const { gate } = context;
  const { services } = gate;
  const { sessions } = services;
  return {
    async 'session/start'(terms) {
      const session = await startSession(context, terms);
      return { ...infoOf(session), ticket: sessions.issueSessionToken(session) };
    },
    'session/list'({ folder }) {
      const { root } = context.workspaceOf(folder);
      return sessions.all.map(infoOf).filter(({ workspace }) => workspace === root);
    },
    // A frozen session was torn down already, so no trace event tells editors of its end.
    'session/end'({ session }) {
      const ended = sessions.get(session);
      for (const one of sessions.reach(ended, (from, to) => from.isParentOf(to))) gate.escapes.dismiss(one);
      return gate.end(ended, 'a person ended it').finally(services.statusChanged);
    },
    'session/checkScope': ({ scope }) => void checkedScope(scope, 'this'),
    async 'session/leave'({ ticket }) {
      const name = sessionTokenName(ticket);
      const left = sessions.all.filter(
        (one) => sessions.bindingOf(one).sessionToken === name && !one.state.frozen,
      );
      return (await Promise.all(left.map((one) => gate.end(one, 'its agent is gone')))).flat();
    },
    async 'session/freeze'(which) {
      const why = `${userName()} froze it`;
      const frozen = await ('all' in which
        ? freezeAll(services, why)
        : freeze(services, [sessions.get(which.session)], why));
      return [...frozen].map(([session, problems]) => freezeSummary(services, session, problems));
    },
  };
}
