import { ErrorCodes, ResponseError } from 'vscode-jsonrpc/node';
import type { WebSocket } from 'ws';
import * as z from 'zod';
import { type Method, requests } from '../../protocol/messages';
import type { AnswerResult } from '../../protocol/reviews';
import { connectionOver } from '../../protocol/transport/rpc';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import { noteEditorWrites } from '../../workspace/checkpoint/editor-writes';
import { findWorkspace, type Workspace } from '../../workspace/workspace';
import type { Client } from '../clients';
import type { EditorWindows } from '../editor-windows';
import { type Handlers, type MethodsIn, realPath, type RouteContext, withoutResult } from '../handlers';
import type { Lifetime } from '../lifetime';
import type { Wiring } from '../wiring';
import { changeRoutes } from './changes';
import { draftRoutes } from './drafts';
import { grantRoutes } from './grants';
import { remedyRoutes } from './remedies';
import { sessionRoutes } from './sessions';
import { traceRoutes } from './traces';
import { workspaceRoutes } from './workspaces';

/** JSON-RPC leaves this code to the application. */
const REFUSED = -32000;

function reviewRoutes(
  context: RouteContext,
  wiring: Wiring,
  client: Client,
  windows: EditorWindows,
): Handlers<MethodsIn<'client' | 'review'>> {
  const { reviews, drafts } = context.gate.services;
  /** Whoever answers the review of a draft or a turn next finds the files as the answer has left them. */
  async function answering(
    id: string,
    answer: () => AnswerResult | Promise<AnswerResult>,
  ): Promise<AnswerResult> {
    const ended =
      drafts.all.find(({ review }) => review?.id === id)?.review?.ended ?? context.gate.landedTurns.endOf(id);
    const result = await answer();
    if (result.state !== 'shown-again') await ended;
    return result;
  }
  // An editor may show a folder that is no workspace, such as the home folder, beside others.
  const workspacesOf = (folders: string[]): Workspace[] =>
    folders.flatMap((folder) => {
      try {
        return [context.workspaceOf(folder)];
      } catch {
        return [];
      }
    });
  const repositoriesOf = (workspaces: Workspace[]): Set<string> =>
    new Set(workspaces.map(({ repository }) => repository));

  return {
    'client/attach'({ folders, reviewer, everywhere }) {
      windows.show(client, folders);
      const workspaces = workspacesOf(folders);
      client.workspaces = new Set(workspaces.map(({ root }) => root));
      for (const workspace of workspaces) wiring.watch(workspace);
      client.repositories = everywhere ? null : repositoriesOf(workspaces);
      client.answers = reviewer;
      return withoutResult(reviews.reviewersChanged());
    },
    'client/unsaved'({ paths }) {
      client.unsaved = new Set(paths.map(realPath));
      return withoutResult(reviews.reviewersChanged());
    },
    'client/wrote': ({ writes }) =>
      withoutResult(noteEditorWrites(context.gate.services.sessions.knownWrites, writes)),
    'review/list': ({ folders, kept }) =>
      reviews
        .list({ repositories: folders ? repositoriesOf(workspacesOf(folders)) : null })
        .filter((review) => kept || !review.kept),
    'review/file': ({ id, path }) => reviews.diff(id, path),
    'review/bytes': ({ id, path, side }) => reviews.bytes(id, path, side),
    'review/progress': ({ id, steps }) => reviews.applyProgress(id, steps),
    'review/ending': ({ id }) => reviews.endingOf(id),
    'review/approve': (approval) => answering(approval.id, () => reviews.approve(approval)),
    'review/deny': ({ id, reason, revise }) => answering(id, () => reviews.deny(id, reason, revise)),
  };
}

/** Answers a client that has shown the reviewer's credential. */
export function serveClient(
  socket: WebSocket,
  wiring: Wiring,
  lifetime: Lifetime,
  windows: EditorWindows,
): void {
  const { gate, clients } = wiring;
  const { reviews, folders } = gate.services;
  const connection = connectionOver(socket);
  const client: Client = {
    connection,
    workspaces: null,
    repositories: new Set(),
    answers: false,
    unsaved: new Set(),
  };
  const context: RouteContext = { gate, workspaceOf: (folder) => findWorkspace(folder, folders.home) };
  const handlers: Handlers<Method> = {
    'daemon/status': () => ({ pid: process.pid, version: AIRLOCK_VERSION, waiting: lifetime.waiting }),
    'daemon/stop': ({ whenIdle }) => withoutResult(lifetime.stop(whenIdle)),
    'daemon/dismiss'() {
      const leaves = clients.all.size === 1 && lifetime.waiting + gate.services.sessions.all.length === 0;
      if (leaves) lifetime.stop(false);
      return { leaves };
    },
    ...reviewRoutes(context, wiring, client, windows),
    ...workspaceRoutes(context, () => wiring.policyChanged()),
    ...changeRoutes(context),
    ...sessionRoutes(context),
    ...draftRoutes(context),
    ...grantRoutes(context),
    ...remedyRoutes(context),
    ...traceRoutes(context),
  };

  connection.onRequest(async (method, params) => {
    if (!Object.hasOwn(requests, method))
      return new ResponseError(ErrorCodes.MethodNotFound, `there is no request ${method}`);
    const parsed = requests[method as Method].params.safeParse(params);
    if (!parsed.success) return new ResponseError(ErrorCodes.InvalidParams, z.prettifyError(parsed.error));
    try {
      return await handlers[method as Method](parsed.data as never);
    } catch (error) {
      if (!(error instanceof Refusal)) logError(error);
      return new ResponseError(REFUSED, describeError(error));
    }
  });
  clients.all.add(client);
  reviews.reviewers.all.add(client);
  const stopFollowing = wiring.progress.follow((work) => {
    if (socket.readyState === socket.OPEN) void connection.sendNotification('progress/changed', { work });
  });
  socket.once('close', () => {
    stopFollowing();
    clients.all.delete(client);
    windows.close(client);
    reviews.reviewers.remove(client);
    if (client.workspaces) reviews.reviewersChanged();
  });
  connection.listen();
}
