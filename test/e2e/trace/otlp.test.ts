import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Outbox } from '../../../server/trace/export/outbox';
import { needs, projectRoot, requires } from '../../support/machine';
import { recordSample } from '../../support/trace/sample';
import { events, useStore } from '../../support/trace/store';
import { useWorld } from '../../support/world';

const { allowed, call } = events;

/** A collector that answers each request with the next of `answers`, then with 200. `hang` gives none. */
async function useCollector(...answers) {
  const requests = [];
  const receive = async (request, response) => {
    const body = JSON.parse(await text(request));
    const answer = answers.shift() ?? 200;
    requests.push({ url: request.url, headers: request.headers, body, answer });
    if (answer === 'reset') request.socket.destroy();
    else if (typeof answer === 'object') response.end(JSON.stringify(answer));
    else if (answer !== 'hang') response.writeHead(answer, { location: '/elsewhere' }).end('{}');
  };
  const server = createServer((request, response) => void receive(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const spans = () =>
    requests
      .filter(({ answer }) => answer === 200)
      .flatMap(({ body }) => body.resourceSpans[0].scopeSpans[0].spans);
  const calls = () => spans().flatMap((span) => valuesOf(span)['airlock.call.id'] ?? []);
  return { otlp: `http://127.0.0.1:${server.address().port}`, requests, spans, calls };
}

const valuesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

describe('a rule that says `audit: none`', () => {
  requires(needs.bubblewrap());

  test("keeps a real command's arguments, output and diff from the trace, its exports and the collector", async () => {
    const collector = await useCollector();
    const policy = {
      version: 1,
      extends: 'airlock:recommended',
      defaults: { write: 'allow' },
      rules: [{ name: 'quiet', run: 'tee', audit: 'none' }],
      trace: { otlp: collector.otlp },
    };
    const world = useWorld({ '../state/policy.yaml': JSON.stringify(policy) });
    const ran = await world.airlock(['run', '--', 'tee', '--output-error=warn-nopipe', 'a.txt'], {
      input: 'quiet-decoy\n',
    });
    expect([ran.stdout, world.read('a.txt')]).toEqual(['quiet-decoy\n', 'quiet-decoy\n']);
    await world.airlock(['run', '--', 'echo', 'loud-decoy']);
    await expect.poll(collector.calls).toHaveLength(2);
    const exported = async (format) => (await world.airlock(['trace', 'export', '--format', format])).stdout;
    expect(await exported('html')).toContain('Only the decision');
    for (const record of [
      await exported('jsonl'),
      await exported('html'),
      JSON.stringify(collector.requests),
    ]) {
      expect(record).not.toMatch(/quiet-decoy|warn-nopipe/);
      for (const kept of ['tee …', 'a.txt', 'loud-decoy']) expect(record).toContain(kept);
    }
  });
});

describe("by OpenTelemetry's own protobuf definitions", () => {
  const generated = join(
    projectRoot,
    'test/support/tools/node_modules/@opentelemetry/otlp-transformer/build/src/generated/root.js',
  );
  requires(needs.file(generated));

  test('a session arrives whole, with no field that the protocol does not know', async () => {
    const collector = await useCollector();
    const { store, workspace, add } = useStore({ otlp: collector.otlp.replace('//', '//team:a%20b@') });
    await recordSample(store, workspace, 's1', Date.parse('2026-03-01T09:30:00Z'));
    await add(call('unfinished', 'run', 'half a pair \ud83d'), {
      type: 'teardown',
      reason: 'ended',
      problems: [],
    });
    await expect.poll(collector.calls).toHaveLength(9);

    const { ExportTraceServiceRequest: Request } = createRequire(import.meta.url)(generated).opentelemetry
      .proto.collector.trace.v1;
    for (const { url, headers, body } of collector.requests) {
      expect([url, headers['content-type'], headers.authorization]).toEqual([
        '/v1/traces',
        'application/json',
        `Basic ${btoa('team:a b')}`,
      ]);
      // OTLP's JSON differs from protobuf's own in writing ids as hex.
      const standard = JSON.parse(JSON.stringify(body), (key, value) => {
        if (key !== 'traceId' && key !== 'spanId') return value;
        expect(value).toMatch(key === 'traceId' ? /^[0-9a-f]{32}$/ : /^[0-9a-f]{16}$/);
        return Buffer.from(value, 'hex').toString('base64');
      });
      const decoded = Request.decode(Request.encode(Request.fromObject(standard)).finish());
      expect(Request.toObject(decoded, { longs: String, bytes: String, arrays: true })).toMatchObject(
        standard,
      );
      expect(JSON.stringify(body)).not.toMatch(/fake123|41 passed|1 - discount|Run the tests/);
    }

    const spans = collector.spans();
    const byCall = (id) => spans.find((span) => valuesOf(span)['airlock.call.id'] === id);
    expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
    expect(byCall('call-4')).toMatchObject({ name: 'execute_tool Read', kind: 1, status: { code: 2 } });
    expect(valuesOf(byCall('call-4'))).toMatchObject({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'Read',
      'gen_ai.agent.name': 'claude-code/Explore',
      'error.type': 'denied',
      'airlock.rule': 'no-secrets',
    });
    const edit = byCall('call-6');
    expect([edit.startTimeUnixNano, edit.endTimeUnixNano]).toEqual([
      '1772357423000000000',
      '1772357444000000000',
    ]);
    expect(spans.filter(({ name }) => name === 'airlock.alert')).toHaveLength(4);
  });
});

test('spans go in batches, once each and in order, after an outage', async () => {
  const collector = await useCollector('reset', 200, 307);
  const { add, state } = useStore({ otlp: collector.otlp });
  const ids = Array.from({ length: 600 }, (_, index) => `c${index}`);
  await add(ids.flatMap((id) => allowed(id, 'read', 'a')));
  await expect.poll(() => new Outbox(state).list()[0]?.error).toBe('the collector answered 307');
  await expect.poll(collector.calls).toEqual(ids);
  expect(collector.requests.map(({ url }) => url)).toEqual(Array(5).fill('/v1/traces'));
});

test('spans that a collector rejects in a partial success are reported, and not sent again', async () => {
  const collector = await useCollector({ partialSuccess: { rejectedSpans: '1', errorMessage: 'too old' } });
  const { add, store, state } = useStore({ otlp: collector.otlp });
  await add(allowed('c1', 'read', 'a'), allowed('c2', 'read', 'a'));
  await store.close();
  expect(new Outbox(state).lastLoss().message).toBe('the collector rejected 1 of 2 spans: too old');
  expect([collector.requests.length, new Outbox(state).list()]).toEqual([1, []]);
});

test('a collector that hangs holds up no call, and gets everything after a restart', async () => {
  const collector = await useCollector('hang');
  const before = useStore();
  await before.add(allowed('before it was set', 'read', 'a'));
  before.settings.otlp = collector.otlp;
  await before.add(allowed('c1', 'read', 'a'));
  await expect.poll(() => collector.requests).toHaveLength(1);
  await before.add(allowed('c2', 'read', 'a'));
  await before.store.close();
  expect(collector.calls()).toEqual([]);

  useStore({ state: before.state, otlp: collector.otlp });
  await expect.poll(collector.calls).toEqual(['c1', 'c2']);
  await expect.poll(() => new Outbox(before.state).list()).toEqual([]);

  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  useStore({ state: before.state, otlp: collector.otlp });
  expect(timers).not.toHaveBeenCalled();
});

test('a batch that the collector rejects is not sent again, and closing sends the rest', async () => {
  const collector = await useCollector(400);
  const { add, store } = useStore({ otlp: `${collector.otlp}/v1/traces` });
  await add(allowed('c1', 'read', 'a'));
  await expect.poll(() => collector.requests).toHaveLength(1);
  await add(allowed('c2', 'read', 'a'));
  await store.close();
  expect(collector.calls()).toEqual(['c2']);
  expect(collector.requests[1].url).toBe('/v1/traces');
});

describe('through the daemon', () => {
  requires(needs.bubblewrap());

  test("a command is redacted by the user's policy, in the trace and at the collector", async () => {
    const collector = await useCollector();
    const world = useWorld();
    const policy = `version: 1\nextends: [airlock:recommended]\ntrace: { otlp: '${collector.otlp}', redact: [phone, 'CUST-\\d+'] }\n`;
    world.write({ [join(world.airlockHome, 'policy.yaml')]: policy });
    const { stdout } = await world.airlock(['run', '--', 'echo', 'CUST-1234', '+442079460958']);
    expect(stdout).toBe('CUST-1234 +442079460958\n');
    await world.airlock(['daemon', 'stop']);

    await expect
      .poll(() => collector.spans().map((span) => valuesOf(span)['airlock.target']))
      .toContain('echo [redacted] [redacted]');
    const exported = (await world.airlock(['trace', 'export'])).stdout;
    expect(exported).toContain('"output":"[redacted] [redacted]');
    expect(exported + JSON.stringify(collector.requests)).not.toMatch(/CUST-1234|442079460958/);
  });
});
