import type { Handlers, In, RouteContext } from './handlers';

export function sessionRoutes(context: RouteContext): Handlers<In<'session'>> {
  const { gate } = context;
  const { sessions } = gate.services;
  return {
    'session/start': async ({ folder, ...who }) =>
      (await sessions.start({ workspace: context.workspaceOf(folder), ...who })).state.identity,
    'session/list'({ folder }) {
      const { root } = context.workspaceOf(folder);
      return sessions.all.map(({ state }) => state.identity).filter(({ workspace }) => workspace === root);
    },
    'session/end': ({ session }) => gate.end(sessions.get(session), 'a person ended it'),
  };
}
