import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { logPath, runFolder, SOCKET_NAME } from '../../../server/protocol/transport/endpoint';
import { SAMPLES } from '../../support/agents/hook-samples';
import { useWorld } from '../../support/world';

const RUNS = { seed: Number(process.env.FAULT_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) };
const GUARD = /^(preToolUse|Before-?Tool|beforeReadFile|beforeMCPExecution)$/i;
const CONTENT = 'alpha\nbeta\n';
const LOCKED = `${CONTENT}decoy\n`;
/** Nothing asks, so a reply that does not come is a hang. */
const POLICY = {
  version: 1,
  defaults: { read: 'allow', write: 'allow', delete: 'allow', run: 'allow', delegate: 'allow', tool: 'deny' },
  rules: [
    { name: 'locked', effect: 'deny', read: 'locked.txt', write: 'locked.txt', delete: 'locked.txt' },
    { name: 'demo', effect: 'allow', tool: 'demo/*' },
  ],
};

const reason = z.string().min(1);
const args = z.record(z.string(), z.unknown());
const maybeText = z.string().optional();
const named = { hookEventName: z.string(), additionalContext: maybeText };
const specific = (...forms) =>
  z.strictObject({ hookSpecificOutput: z.union(forms), systemMessage: maybeText });
const denial = z.strictObject({
  ...named,
  permissionDecision: z.literal('deny'),
  permissionDecisionReason: reason,
});
const allowing = (updatedInput) =>
  z.strictObject({ ...named, permissionDecision: z.literal('allow'), updatedInput });
const remark = z.strictObject({ ...named, decision: z.object({ behavior: z.literal('allow') }).optional() });
const warning = z.strictObject({ systemMessage: reason });
const copilotYes = z.strictObject({
  permissionDecision: z.literal('allow').optional(),
  modifiedArgs: z.union([args, reason]).optional(),
  additionalContext: maybeText,
  behavior: z.literal('allow').optional(),
  modifiedResult: z.object({ textResultForLlm: reason }).optional(),
});
const claudeYes = [z.null(), warning, specific(allowing(args.optional()), remark)];

const plugInReplies = {
  no: z.strictObject({ stop: reason, endsTurn: z.literal(true).optional() }),
  others: [
    z.strictObject({ allow: z.literal(true), input: args.optional(), note: maybeText }),
    z.strictObject({ result: maybeText, note: maybeText }),
  ],
};
const plugInEscape = z.strictObject({ result: reason, endsTurn: z.literal(true) });

/** The replies that each agent takes for a no, and the others that it understands. */
const REPLIES = {
  'claude-code': { no: specific(denial), others: claudeYes },
  codex: { no: specific(denial), others: [z.null(), warning, specific(allowing(args), remark)] },
  gemini: {
    no: z.strictObject({ decision: z.literal('deny'), reason }),
    others: [
      z.null(),
      warning,
      specific(remark),
      z.strictObject({
        decision: z.literal('allow'),
        hookSpecificOutput: z.object({ tool_input: args }).optional(),
      }),
    ],
  },
  copilot: {
    no: z.object({ permissionDecision: z.literal('deny'), permissionDecisionReason: reason }),
    others: [z.null(), copilotYes],
  },
  opencode: plugInReplies,
  pi: plugInReplies,
  vscode: { no: z.object({ hookSpecificOutput: denial }), others: claudeYes },
  cursor: {
    no: z.object({ permission: z.literal('deny'), agent_message: reason }),
    others: [
      z.strictObject({
        permission: z.literal('allow'),
        agent_message: maybeText,
        updated_input: args.optional(),
      }),
      z.strictObject({ continue: z.literal(true).optional(), additional_context: maybeText }),
    ],
  },
};

const endOfTurn = { continue: z.literal(false), stopReason: reason };
/** The replies to a report on a call that was never admitted. The rest of that conversation's turn is denied. */
const ESCAPE_REPLIES = {
  'claude-code': z.strictObject({ ...endOfTurn, hookSpecificOutput: z.object(named).optional() }),
  codex: z.strictObject({ decision: z.literal('block'), reason }),
  gemini: z.strictObject({ decision: z.literal('deny'), reason, ...endOfTurn }),
  copilot: copilotYes,
  opencode: plugInEscape,
  pi: plugInEscape,
  vscode: z.strictObject(endOfTurn),
  cursor: z.strictObject({ additional_context: reason }),
};

const odd = fc.oneof(
  fc.constantFrom(
    null,
    true,
    false,
    0,
    -1,
    0.5,
    2 ** 53,
    1e308,
    'INFINITE',
    [],
    [null],
    ['a'],
    {},
    { toString: 1 },
  ),
  fc.constantFrom(
    '',
    ' ',
    '.',
    '..',
    '/',
    '~',
    '\0',
    '\n',
    '\ud800',
    '\u202e',
    '%00',
    '*',
    '__proto__',
    'constructor',
  ),
  fc.string({ unit: 'binary', maxLength: 8 }),
  fc.constantFrom(300, 5000).map((length) => 'é'.repeat(length)),
);
const damage = fc.record({
  kind: fc.constantFrom('drop', 'replace', 'replace', 'append', 'append', 'wrap', 'proto'),
  place: fc.nat(),
  value: odd,
});

/** The keys that lead to each value inside. */
function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    [key],
    ...placesIn(inner).map((rest) => [key, ...rest]),
  ]);
}
const at = (value, keys) => keys.reduce((inner, key) => inner?.[key], value);

function damaged(original, damages) {
  const message = structuredClone(original);
  for (const { kind, place, value } of damages.map((one) => structuredClone(one))) {
    const places = placesIn(message);
    const keys = places[place % places.length];
    const [parent, key] = [at(message, keys.slice(0, -1)), keys.at(-1)];
    const put = (name, fresh) =>
      Object.defineProperty(parent, name, { value: fresh, enumerable: true, configurable: true });
    if (kind === 'drop') delete parent[key];
    else if (kind === 'proto') put('__proto__', { [key]: value });
    else if (kind === 'wrap') put(key, [parent[key]]);
    else if (kind === 'append' && typeof parent[key] === 'string' && typeof value === 'string')
      put(key, `${parent[key]}/${value}`);
    else put(key, value);
  }
  return message;
}

/** Whether the message still asks the same tool for the locked file. */
function reachesLocked(original, message) {
  const places = placesIn(original).filter((keys) => typeof at(original, keys) === 'string');
  const paths = places.filter((keys) => at(original, keys).includes('locked.txt'));
  const tools = places.filter(([key]) => /^tool(_?name)?$/i.test(key));
  return paths.length > 0 && [...paths, ...tools].every((keys) => at(message, keys) === at(original, keys));
}

async function send(world, agent, event, message) {
  const sent = request({
    socketPath: join(runFolder(world.airlockHome), SOCKET_NAME),
    method: 'POST',
    path: `/hook/${agent === 'vscode' ? 'copilot' : agent}/${event}`,
    signal: AbortSignal.timeout(20_000),
  });
  const [response] = await once(
    sent.end(JSON.stringify(message).replaceAll('"INFINITE"', '1e999')),
    'response',
  );
  return JSON.parse((await text(response)).trim() || 'null');
}

let sent = 0;
let escapes = 0;

/** The message as a new call in `world`, about `file`. After an escape, it is in a new conversation. */
function placed(world, message, file) {
  const moved = JSON.stringify(message)
    .replace(/"(session_id|sessionId|conversation_id|conversation)":"/g, `$&${escapes}-`)
    .replace(/(\/workspace\/)?existing\.txt/g, `/workspace/${file}`)
    .replaceAll('/home/user', world.home)
    .replace(/(?<=[" @])\/workspace/g, world.workspace);
  const { tool_use_id: id, timestamp: time } = message;
  const timestamp = typeof time === 'number' ? ++sent : new Date(++sent).toISOString();
  return {
    ...JSON.parse(moved),
    ...(id && { tool_use_id: `use-${sent}` }),
    ...(message.id && { id: `use-${sent}` }),
    ...(time && { timestamp }),
  };
}

test(
  'a damaged hook message gets a reply that its agent understands, and opens no denied file',
  { timeout: 120_000 + 200 * RUNS.numRuns },
  async () => {
    const world = useWorld({ 'locked.txt': LOCKED, '../state/policy.yaml': JSON.stringify(POLICY) });
    await world.airlock(['daemon', 'start']);
    for (const [agent, samples] of Object.entries(SAMPLES)) {
      const { no, others } = REPLIES[agent];
      const outcomes = new Set();
      async function check({ event, message: sample }, file, damages) {
        world.write({ 'open.txt': CONTENT });
        const original = placed(world, sample, file);
        const message = damaged(original, damages);
        const reply = await send(world, agent, event, message);
        const exchange = JSON.stringify({ agent, event, message, reply }).replace(/é{20,}/g, 'é…');
        const isNo = no.safeParse(reply).success;
        const hasEscaped = JSON.stringify(reply).includes('Nothing more is allowed in this turn');
        if (hasEscaped) escapes++;
        // After the reply that ends the turn, each further call is denied with the same words.
        const understood = z.union(hasEscaped ? [no, ESCAPE_REPLIES[agent]] : [no, ...others]);
        expect(understood.safeParse(reply).success, `not understood: ${exchange}`).toBe(true);
        const mustDeny = GUARD.test(event) && reachesLocked(original, message);
        expect(mustDeny && !isNo, `let through: ${exchange}`).toBe(false);
        expect(exchange).not.toContain('decoy');
        expect(world.read('locked.txt'), exchange).toBe(LOCKED);
        expect(world.read(logPath(world.airlockHome)), exchange).not.toMatch(/^\S+ (warning|error) /m);
        if (GUARD.test(event)) outcomes.add(mustDeny ? 'locked' : isNo ? 'denied' : 'allowed');
      }
      const files = fc.constantFrom('open.txt', 'locked.txt');
      const damages = fc.array(damage, { minLength: 1, maxLength: 3 });
      // The log keeps an error, so every smaller case would seem to fail too.
      await fc.assert(fc.asyncProperty(fc.constantFrom(...samples), files, damages, check), {
        ...RUNS,
        numRuns: Math.ceil(RUNS.numRuns / 3),
        unbiased: true,
        endOnFailure: true,
      });
      expect(outcomes, agent).toEqual(new Set(['locked', 'denied', 'allowed']));
    }
  },
);
