import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { HostSandbox } from '../../../server/sandbox/host/host-sandbox';
import { useRealFiles } from '../../support/platforms/host-sandbox';
import { processesWith } from '../../support/linux-sandbox';
import { needs, requires } from '../../support/machine';

const use = (files?, settings?) => useRealFiles((options) => new HostSandbox(options, settings), files);
const terminal = { columns: 91, rows: 17 };

describe('a command without isolation', () => {
  requires(needs.file('/proc/self'), needs.program('script'));

  it('has its streams, by name too, its status and its writes', async () => {
    const { run, read } = use({ a: 'old', '~/.bashrc': 'echo profile' });
    const result = await run(
      'sleep 0.1; cat /dev/stdin >a; echo out >/dev/stdout; echo err >/dev/stderr; exit 3',
      { input: 'new' },
    );
    expect(result).toMatchObject({
      status: 3,
      stdout: 'out\n',
      stderr: 'err\n',
      summary: ['M a'],
      landed: true,
      notes: [],
    });
    expect(read('a')).toBe('new');
  });

  it('loses none of a long output', async () => {
    expect((await use().run('head -c 20000000 /dev/zero; sleep 30 &')).stdout.length).toBe(20_000_000);
  });

  it("gets the caller's other variables only where it inherits them", async () => {
    const env = { PATH: '/usr/bin:/bin', DECOY: 'decoy', TMPDIR: '/caller' };
    const { run, folder } = use();
    expect((await run('echo $DECOY $TMPDIR', { env })).stdout).toBe(`${join(folder, 'tmp')}\n`);
    expect((await use({}, { inheritEnv: true }).run('echo $DECOY $TMPDIR', { env })).stdout).toBe(
      'decoy /caller\n',
    );
  });

  it('names a missing program or folder', async () => {
    const { run, path } = use();
    expect(await run('', { argv: ['no-such-program'] })).toMatchObject({
      status: 127,
      stderr: expect.stringContaining('no-such-program'),
    });
    await expect(run('true', { cwd: path('gone') })).rejects.toThrow(/could not start in .*gone/);
  });

  it('has its writes found in a folder that the plan opens', async () => {
    const { run, home } = use({ '~/notes/a': '' });
    expect((await run('rm ~/notes/a', { plan: { writable: [join(home, 'notes')] } })).summary).toEqual([
      'D ../home/notes/a',
    ]);
  });

  describe.each([
    ['pipes', null],
    ['a terminal', terminal],
  ])('on %s', (_, terminal) => {
    it('takes a signal', async () => {
      const running = await use().start('echo ready; sleep 30', { terminal, input: null });
      await expect.poll(() => running.output.stdout).toContain('ready');
      running.signal('SIGTERM');
      expect((await running.done).status).toBe(143);
    });

    it('ends though its server lives on, until the sandbox closes', async () => {
      const { run, sandbox, folder, base } = use();
      const marker = join(base, 'server');
      const script = `trap '' HUP; (exec -a ${marker} bash -c 'while sleep 0.05; do echo x; done') &`;
      expect((await run(script, { terminal, input: null })).status).toBe(0);
      await run('sleep 0.4');
      expect(processesWith(marker)).not.toEqual([]);
      expect(await sandbox.close()).toEqual([]);
      expect([processesWith(marker), existsSync(folder)]).toEqual([[], false]);
    });
  });

  it('has a terminal of the given size', async () => {
    expect((await use().run('stty size', { terminal, input: null })).stdout).toBe('17 91\r\n');
  });

  it.each([
    ['time', 200, 'sleep 30'],
    ['output', 1000, 'yes'],
    ['cpu', 100, 'while :; do :; done'],
    ['memory', 20_000_000, `node -e 'b = Buffer.alloc(5e7, 1); setTimeout(() => b, 3e4)'`],
    ['processes', 5, 'for i in {1..9}; do sleep 30 & done; wait'],
    ['disk', 4096, 'head -c 100000 /dev/zero >big'],
  ])('is stopped at its %s limit', async (name, amount, script) => {
    const { status, notes } = await use().run(script, { plan: { limits: { [name]: amount } } });
    expect(status).toBeGreaterThan(128);
    expect(notes).toEqual([expect.stringContaining(`sandbox.limits.${name}`)]);
  });

  it('has no time limit when live', async () => {
    expect((await use().run('sleep 0.3', { live: true, plan: { limits: { time: 50 } } })).status).toBe(0);
  });
});
