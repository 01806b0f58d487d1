import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scrub } from '../../../server/support/scrub';

test('a secret is replaced wherever the chunks are cut', async () => {
  const piece = fc.constantFrom('sé.cret', 'sé.cret+more', 'sé', 'x', '\n');
  await fc.assert(
    fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 9 }), async (pieces, size) => {
      const bytes = Buffer.from(pieces.join(''));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      const replacements = new Map([
        ['sé.cret', '1'],
        ['sé.cret+more', '2'],
      ]);
      const scrubbed = await text(Readable.from(chunks).pipe(scrub(replacements)));
      expect(scrubbed).toBe(pieces.map((one) => replacements.get(one) ?? one).join(''));
    }),
    { seed: 1 },
  );
});
