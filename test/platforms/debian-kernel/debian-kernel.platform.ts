import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { kernelFolder } from '../../../scripts/lib/debian-kernel.mjs';
import { needs, requires } from '../../support/machine';
import { runOnStockKernel } from './machine';

describe("Debian's stock kernel, as an ordinary user", () => {
  let ran;
  const part = (name) =>
    ran.output.split('\n== ').find((text) => text.startsWith(`${name}\n`)) ??
    `missing: ${ran.output}${ran.log}`;

  if (requires(needs.program('qemu-system-x86_64'), needs.file(kernelFolder), needs.program('bwrap')))
    beforeAll(async () => {
      const folder = mkdtempSync(join(tmpdir(), 'airlock-machine-'));
      const script = readFileSync(join(import.meta.dirname, 'work.sh'));
      ran = await runOnStockKernel(folder, script).finally(() => rmSync(folder, { recursive: true }));
    }, 3_600_000);

  test('the machine has that kernel, and only a loopback', () => {
    expect(part('machine')).toBe(`machine\n1000\n${ran.version}\nlo\n`);
  });

  test('`doctor` finds level staged', () => {
    expect(part('doctor')).toMatch(/^Level +staged\nPolicy/m);
  });

  test("a command's write lands only once it is approved", () => {
    expect(part('command')).toMatch(/hidden\nbefore: old\n(.*\n)?status 0, after: new\n/);
  });

  test("a draft's write lands only once it is approved", () => {
    expect(part('draft')).toMatch(/inside: drafted\nhidden\n[^]*before: new\n(.*\n)?after: drafted\n/);
  });

  test('`verify` passes', () => {
    expect(part('verify')).toMatch(/All \d+ probes passed.\nstatus 0\n/);
  });
});
