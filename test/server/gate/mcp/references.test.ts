import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { References } from '../../../../server/gate/mcp/references';

const KEY = `AKIA${'A1'.repeat(8)}`;

test('any text around a secret comes back as it was', async () => {
  const property = fc.asyncProperty(fc.string(), fc.string(), async (before, after) => {
    const references = new References();
    const result = { content: [{ text: `${before} ${KEY} ${after}` }], user: { password: 'open sesame' } };
    const concealed = await references.conceal(result, 'a', []);
    expect(JSON.stringify(concealed)).not.toMatch(/AKIA|sesame/);
    expect(references.resolve(concealed, 'a')).toEqual({ args: result, sources: [] });
    expect(references.resolve(concealed, 'b').sources).toEqual(['a']);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a reference expires, and an image stays whole', async () => {
  const references = new References();
  const image = { mimeType: 'image/png', data: `+${KEY}+` };
  const concealed = await references.conceal({ text: KEY, image }, 'a', []);
  expect(concealed.image).toEqual(image);
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 16 * 60_000);
  onTestFinished(() => now.mockRestore());
  expect(() => references.resolve(concealed, 'a')).toThrow('expired');
});
