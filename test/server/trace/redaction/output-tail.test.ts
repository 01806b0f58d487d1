import { expect, test } from 'vitest';
import { OutputTail } from '../../../../server/trace/redaction/output-tail';
import { Redactor } from '../../../../server/trace/redaction/redact';

test.each([0, 5, 12, 20])('a secret that the cut divides after %i characters stays out', async (kept) => {
  const rest = `${'ZQ'.repeat(10)} \n`.slice(kept).padEnd(16 * 1024, '.');
  const output = new OutputTail();
  for (const text of ['é'.repeat(9000), `\nAPI_TOKEN=\u001b[1m${'ZQ'.repeat(10).slice(0, kept)}`, rest])
    output.add(Buffer.from(text));
  const traced = await output.traced(() => new Redactor({ patterns: [], secrets: [] }));
  expect(traced).toMatch(/^(\[redacted\])? \n\.{16000,}$/);
});
