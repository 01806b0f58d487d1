import { describe, expect, it } from 'vitest';
import { inTerminal, resizeRequest, signalRequest } from '../../../server/sandbox/terminal';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

const bubblewrap = 'bwrap --unshare-all --new-session --die-with-parent --ro-bind / / --dev /dev'.split(' ');

describe.each([
  ['on the host', [], false],
  ['in bubblewrap', bubblewrap, needs.bubblewrap()],
])('a terminal %s', (_, prefix, unmet) => {
  requires(needs.program('script'), unmet);

  function start(script) {
    const [program, ...args] = [...prefix, ...inTerminal(['sh', '-c', script], { columns: 91, rows: 17 }, 3)];
    const stdio = ['pipe', 'pipe', 'pipe', 'pipe'];
    const run = useWorld().start(program, args, { input: null, stdio, env: { SHELL: '/no/such/shell' } });
    return { ...run, control: run.child.stdio[3].on('error', () => {}) };
  }

  it('has its size, adds no output and keeps the status', async () => {
    const { done } = start(`stty size; echo "it's $SHELL" >&2; exit 7`);
    expect(await done).toMatchObject({ status: 7, stdout: "17 91\r\nit's /no/such/shell\r\n", stderr: '' });
  });

  it('takes typing, a new size and a signal', async () => {
    const { child, control, output, done } = start(
      `trap 'stty size' WINCH; echo ready; read -r line; echo "got $line"; while :; do sleep 0.02; done`,
    );
    await expect.poll(() => output.stdout).toBe('ready\r\n');
    child.stdin.write('hi\r');
    await expect.poll(() => output.stdout).toBe('ready\r\nhi\r\ngot hi\r\n');
    control.write(resizeRequest({ columns: 50, rows: 10 }));
    await expect.poll(() => output.stdout).toContain('10 50');
    control.write(signalRequest('SIGTERM'));
    expect((await done).status).toBe(143);
  });
});
