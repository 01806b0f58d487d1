import { OfferedRemedies } from '../../gate/withheld/remedies';
import type { Handlers, MethodsIn, RouteContext } from '../handlers';

export function remedyRoutes(context: RouteContext): Handlers<MethodsIn<'remedy'>> {
  const { sessions, statusChanged } = context.gate.services;
  return {
    'remedy/list'({ folder }) {
      const { root } = context.workspaceOf(folder);
      return sessions.all
        .filter(({ workspace }) => workspace.root === root)
        .flatMap(({ attachments }) => attachments.find(OfferedRemedies)?.list() ?? []);
    },
    'remedy/close'({ session, id }) {
      sessions.withId(session)?.attachments.find(OfferedRemedies)?.close(id);
      statusChanged();
      return null;
    },
  };
}
