import { checkTakesEffect, grant, grantAlways, revoke, startLunch } from '../../gate/controls/grants';
import { pause, resume } from '../../gate/controls/pause';
import { fromNow } from '../../sessions/state';
import { type Handlers, type MethodsIn, type RouteContext, withoutResult } from '../handlers';

export function grantRoutes(context: RouteContext): Handlers<MethodsIn<'grant' | 'pause'>> {
  const { services } = context.gate;
  return {
    'grant/make'({ session: id, lasts, isProbe, ...wanted }) {
      const session = services.sessions.get(id);
      if (!isProbe) checkTakesEffect(services, session.workspace, wanted);
      const expires = lasts === undefined ? null : fromNow(lasts);
      return grant(services, session, { ...wanted, expires, holder: null });
    },
    'grant/always'({ folder, ...wanted }) {
      const workspace = context.workspaceOf(folder);
      checkTakesEffect(services, workspace, wanted);
      return grantAlways(services, workspace, wanted);
    },
    'grant/lunch': ({ folder, lasts, reason }) =>
      startLunch(services, context.workspaceOf(folder), lasts, reason),
    'grant/list'({ folder }) {
      const here = context.workspaceOf(folder);
      return services.sessions.all
        .flatMap(({ workspace, grants }) => (workspace.root === here.root ? grants : []))
        .concat(services.repositoryGrants.list(here));
    },
    'grant/revoke': ({ id }) => withoutResult(revoke(services, id)),

    'pause/start': async ({ folder, lasts }) => ({
      until: await pause(services, context.workspaceOf(folder), lasts),
    }),
    'pause/end': ({ folder }) => resume(services, context.workspaceOf(folder)),
  };
}
