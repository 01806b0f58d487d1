import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Wiring } from '../../../server/daemon/wiring';
import { runForCaller } from '../../../server/gate/run/caller';
import { SeatbeltSandbox } from '../../../server/sandbox/macos/seatbelt-sandbox';
import { workspaceAt } from '../../../server/workspace/workspace';
import { needs, projectRoot, requires } from '../../support/machine';
import { reach } from '../../support/network-world';
import { useSite } from '../../support/servers';
import { useWorld } from '../../support/world';

const worker = [
  join(projectRoot, '.cache/code-server/bin/node'),
  join(projectRoot, 'dist/seatbelt-worker.js'),
];

describe("the proxy for the macOS sandbox, on its library's Linux back end", () => {
  requires(
    needs.bubblewrap(),
    needs.offline(),
    needs.file(worker[0]),
    ...['socat', 'rg', 'curl'].map(needs.program),
  );

  test("serves the session's commands, and no other program on the machine", async () => {
    const site = await useSite();
    const url = `http://localhost:${site.port}/`;
    const world = useWorld();
    const policy = { version: 1, extends: 'airlock:recommended', rules: [reach('allow', url)] };
    world.write({ [join(world.airlockHome, 'policy.yaml')]: JSON.stringify(policy) });
    const { gate, progress } = new Wiring(world.folders);
    const { sessions, policies, traces } = gate.services;
    const session = await sessions.start({ workspace: workspaceAt(world.workspace), agent: 'terminal' });
    const options = {
      id: 'one',
      workspace: world.workspace,
      gitFolder: null,
      home: world.home,
      folder: join(session.tempFolder, '..'),
    };
    const sandbox = new SeatbeltSandbox(options, { worker });
    session.sandboxes.at = () => sandbox;
    onTestFinished(async () => {
      await sandbox.close();
      await gate.end(session, 'done');
      progress.close();
      await Promise.all([policies.close(), traces.close()]);
    });

    let output = '';
    // On Linux, that library relays a port of its own to the proxy's.
    const script = `echo $HTTP_PROXY; curl -s --retry 3 --retry-connrefused -x "\${HTTP_PROXY%:*}:3128" ${url}`;
    const request = {
      session: session.id,
      argv: ['bash', '-c', script],
      cwd: world.workspace,
      env: world.env,
      terminal: null,
      umask: 0o022,
    };
    await runForCaller(gate, request, true, {
      signal: new AbortController().signal,
      started: ({ stdout }) => stdout.on('data', (text) => (output += text)),
      stopped() {},
    });
    const [proxy, answer] = output.split('\n');
    expect(answer).toBe('hello');

    const stranger = connect(Number(new URL(proxy).port), '127.0.0.1');
    stranger.write(`GET ${url} HTTP/1.1\r\n\r\n`);
    expect(String(await once(stranger, 'data'))).toMatch(/^HTTP\/1.1 403/);
    stranger.destroy();
    expect(site.requests).toHaveLength(1);
  });
});
