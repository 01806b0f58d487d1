import type { Handlers, In, RouteContext } from './handlers';

export function traceRoutes(context: RouteContext): Handlers<In<'trace'>> {
  const { traces } = context.gate.services;
  const rootOf = (folder: string): string => context.workspaceOf(folder).root;
  return {
    'trace/sessions': ({ folder, limit }) => traces.sessions(rootOf(folder), limit),
    'trace/calls': ({ folder, session, limit }) => traces.calls(rootOf(folder), session, limit),
    'trace/call': ({ folder, session, call }) => traces.call(rootOf(folder), session, call),
  };
}
