import * as z from 'zod';

/** A request's parameters, which the daemon validates, and the type of its result. */
export interface Request<Params extends z.ZodType = z.ZodType, Result = unknown> {
  params: Params;
  result?: Result;
}

export function returning<Result>(): <Params extends z.ZodType>(params: Params) => Request<Params, Result> {
  return (params) => ({ params });
}

/** Any folder in a workspace; the daemon finds the root. */
export const inWorkspace = z.object({ folder: z.string() });
