import { grant, revoke } from '../gate/grants';
import { done, type Handlers, type In, type RouteContext } from './handlers';

export function grantRoutes(context: RouteContext): Handlers<In<'grant'>> {
  const { services } = context.gate;
  return {
    'grant/make'({ session, lasts, ...wanted }) {
      const expires = lasts === undefined ? null : new Date(Date.now() + lasts).toISOString();
      return grant(services, services.sessions.get(session), { ...wanted, expires, holder: null });
    },
    'grant/list'({ folder }) {
      const { root } = context.workspaceOf(folder);
      return services.sessions.all.flatMap(({ workspace, grants }) =>
        workspace.root === root ? grants : [],
      );
    },
    'grant/revoke': ({ id }) => done(revoke(services, id)),
  };
}
