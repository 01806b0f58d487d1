// The shapes of what sessions store. zod drops a field that is not named here, so a new field must be added.
import * as z from 'zod';
import { ACTIONS, type Scope } from '../protocol/decision';
import type { Grant } from '../protocol/grants';
import { identitySchema } from '../protocol/session-messages';
import type { Delegation } from '../protocol/trace';
import type { Offer, SessionState } from './state';

const textOrNull = z.string().nullable();
const scopes: z.ZodType<Scope[]> = z.array(z.partialRecord(z.enum(ACTIONS), z.array(z.string())));

export const grantSchema: z.ZodType<Grant> = z.object({
  id: z.string(),
  session: textOrNull,
  holder: textOrNull,
  approver: z.string(),
  action: z.enum(ACTIONS),
  pattern: z.string(),
  reason: z.string(),
  expires: textOrNull,
  lunch: z.literal(true).optional(),
});

const offer: z.ZodType<Offer> = z.object({
  call: z.string(),
  kind: z.string(),
  prompt: textOrNull,
  parent: z.string(),
  scopes,
  expires: z.string(),
  taken: z.boolean(),
});

const delegation: z.ZodType<Delegation> = z.object({
  id: z.string(),
  kind: z.string(),
  parent: z.string(),
  calls: z.array(z.string()),
  scopes,
  expires: z.string(),
});

export const sessionStateSchema: z.ZodType<SessionState> = z.object({
  identity: identitySchema,
  labels: z.array(z.string()),
  grants: z.array(grantSchema),
  scopes,
  expires: textOrNull,
  frozen: textOrNull,
  offers: z.array(offer),
  subagents: z.array(z.object({ key: z.string(), prompt: textOrNull, delegation })),
});
