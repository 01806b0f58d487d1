import * as z from 'zod';
import { sha256 } from '../support/ids';
import { fromAirlock } from '../support/text';

const id = z.union([z.string(), z.number()]);
const fields = z.record(z.string(), z.unknown());

/** Anything else in a message is dropped, so that both ends read it as Airlock did. */
const message = z.object({
  jsonrpc: z.literal('2.0'),
  id: id.nullish(),
  method: z.string().optional(),
  params: z.looseObject({ _meta: z.looseObject({ progressToken: id.optional() }).optional() }).optional(),
  result: fields.optional(),
  error: fields.optional(),
});

export type Id = z.output<typeof id>;
export type Message = z.output<typeof message>;
export type Params = NonNullable<Message['params']>;
/** A response, without its envelope. */
export type Reply = Pick<Message, 'result' | 'error'>;

export const callParams = z.looseObject({ name: z.string().min(1).max(512), arguments: fields.nullish() });
export const toolList = z.looseObject({
  tools: z.array(z.looseObject({ name: z.string() })).max(2000),
  nextCursor: z.string().nullish(),
});

export const ERROR = { request: -32_600, params: -32_602, internal: -32_603 };

export function parseMessage(line: string): Message | undefined {
  try {
    return message.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

export function errorReply(code: number, why: string): Reply {
  return { error: { code, message: fromAirlock(why) } };
}

/** Whether a request is of revision 2026-07-28 or later. */
export function isModern({ _meta }: Params): boolean {
  return _meta?.['io.modelcontextprotocol/protocolVersion'] !== undefined;
}

export function digestOf(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts));
}
