import { Duplex } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConnectionDenial } from '../../../server/egress/gatekeeper';
import { readSocks } from '../../../server/egress/handshakes';

const RUNS = { seed: Number(process.env.FAULT_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 150) };
const counted = (text) => [Buffer.byteLength(text), ...Buffer.from(text)];

const address = fc.oneof(
  fc.domain().map((host) => ({ host, bytes: [3, ...counted(host)] })),
  fc.ipV4().map((host) => ({ host, bytes: [1, ...host.split('.').map(Number)] })),
  fc.nat(255).map((last) => ({
    host: `[2001:db8::1:${last.toString(16)}]`,
    bytes: [4, 0x20, 1, 0x0d, 0xb8, ...Array(9).fill(0), 1, 0, last],
  })),
);
const request = fc
  .record({
    address,
    port: fc.integer({ min: 1, max: 65_535 }),
    token: fc.option(fc.string({ maxLength: 40 })),
  })
  .map(({ address: { host, bytes }, port, token }) => {
    const login = token === null ? [5, 1, 0] : [5, 2, 0, 2, 1, ...counted('user'), ...counted(token)];
    return {
      destination: { host, port },
      token,
      bytes: [...login, 5, 1, 0, ...bytes, port >> 8, port & 255],
    };
  });

/** What the proxy makes of these bytes, sent in pieces of `size`, and which of them it leaves for the server. */
async function shake(bytes, size) {
  const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  const shaken = readSocks(socket, 5000).catch((error) => error);
  for (let at = 0; at < bytes.length; at += size) {
    socket.push(Buffer.from(bytes.slice(at, at + size)));
    await turn();
  }
  socket.push(null);
  const outcome = await shaken;
  return { outcome, rest: socket.readable ? Array.from(Buffer.concat(await socket.toArray())) : [] };
}

test('a SOCKS request reads the same however it is cut, and what follows it is kept', async () => {
  const sizes = fc.integer({ min: 1, max: 60 });
  const property = fc.asyncProperty(
    request,
    fc.array(fc.nat(255)),
    sizes,
    async ({ bytes, ...wanted }, early, size) => {
      expect(await shake([...bytes, ...early], size)).toMatchObject({ outcome: wanted, rest: early });
    },
  );
  await fc.assert(property, RUNS);
});

test('a damaged SOCKS request is refused, or names a well-formed destination', async () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(fc.nat(255), { maxLength: 2 })), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.asyncProperty(request, damage, async ({ bytes }, edits) => {
    const damaged = edits.reduce(
      (sofar, [at, removed, added]) => sofar.toSpliced(at % sofar.length, removed, ...added),
      bytes,
    );
    const { outcome } = await shake(damaged, 16);
    if (outcome === null || outcome instanceof ConnectionDenial) return;
    const { host, port } = outcome.destination;
    expect(new URL(`socks://${host}:${port}`)).toMatchObject({
      port: String(port),
      pathname: '',
      username: '',
    });
  });
  await fc.assert(property, RUNS);
});
