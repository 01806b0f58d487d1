import { realpathSync } from 'node:fs';
import type * as z from 'zod';
import type { Gate } from '../gate/gate';
import type { Method, requests, ResultOf } from '../protocol/messages';
import { unlessMissing } from '../support/errors';
import type { Workspace } from '../workspace/workspace';

/** What the routes need beside their parameters. */
export interface RouteContext {
  gate: Gate;
  workspaceOf(folder: string): Workspace;
}

/** A handler for each of the methods `M`, given validated parameters. */
export type Handlers<M extends Method> = {
  [One in M]: (params: z.output<(typeof requests)[One]['params']>) => ResultOf<One> | Promise<ResultOf<One>>;
};

/** The methods whose names start with `Area/`. */
export type MethodsIn<Area extends string> = Extract<Method, `${Area}/${string}`>;

/** Waits for the work of a handler that has nothing to return. */
export async function withoutResult(work: unknown): Promise<null> {
  await work;
  return null;
}

/** An editor names a file by the path that it was opened with, which may pass through links. */
export function realPath(path: string): string {
  return unlessMissing(() => realpathSync(path)) ?? path;
}
