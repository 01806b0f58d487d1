// The real gate in this process, with each kind of call behind one shape, so that one test can cover them all.
import { expect } from 'vitest';
import { admitAccess, admitCommand, admitEdit, admitTool, References } from '../../../server/gate';
import { Landing } from '../../../server/gate/changes/landing';
import { ConnectionGate } from '../../../server/gate/network/connection-gate';
import { approval } from '../../../server/protocol/reviews';
import { Placeholders } from '../../../server/secrets/placeholders';
import { fileEntry } from '../../../server/workspace/files/entries';
import { useWiring } from '../../support/wiring';

export async function admitChanges(call, changes) {
  const result = { status: 0, changes, landed: false, stale: [], refused: [], notes: [] };
  const landing = await Landing.of(call, { ...result, text: 'make', started: Date.now(), connections: [] });
  await landing.admitAll();
  return { allowed: !landing.refused, reason: landing.notes.join('\n') };
}

export const newFile = (call, name) => ({
  path: `${call.root}/${name}`,
  before: null,
  after: fileEntry(Buffer.from(name), 0o644),
});

export const editOf = (files, content: Buffer | null = Buffer.from('new')) => ({
  files,
  propose: () => files.map(() => content),
  exactArguments: () => null,
  needsExactArguments: true,
  advice: '',
});

/** Nothing is looked up or dialled: the proxy does that, and there is none here. */
async function connect(call, name) {
  const connections = new ConnectionGate(true);
  const { token, log } = connections.enter(
    { call, env: {} },
    new Placeholders(call.home, call.session, call.secrets),
  );
  // The daemon tells a session's proxies of a changed grant. This one belongs to no sandbox, so it is told here.
  const { grantsChanged } = call.services;
  call.services.grantsChanged = (session) => {
    connections.reconsider();
    grantsChanged(session);
  };
  const attempt = {
    destination: { host: `${name}.example.com`, port: 443 },
    token,
    request: null,
    departure: () => new AbortController().signal,
    resolve: async () => [],
    traffic: () => ({ address: null, status: null, sent: 0, received: 0 }),
    cut() {},
  };
  try {
    (await connections.admit(attempt)).end();
    return { allowed: true };
  } catch (error) {
    return { allowed: false, reason: error.message };
  } finally {
    await log.stop();
  }
}

/** For each kind: the action and the pattern of a rule that covers it, and how to make one named `name`. */
export const KINDS = {
  access: {
    action: 'read',
    pattern: '*.txt',
    make: (call, name) => admitAccess(call, { action: 'read', target: `${name}.txt` }),
  },
  tool: {
    action: 'tool',
    pattern: 'notes/*',
    make: (call, name) =>
      admitTool(call, { server: 'notes', target: `notes/${name}`, references: new References() }),
  },
  command: { action: 'run', pattern: 'make', make: (call, name) => admitCommand(call, `make ${name}`) },
  edit: {
    action: 'write',
    pattern: '*.txt',
    make: (call, name) => admitEdit(call, editOf([{ path: `${name}.txt`, action: 'write' }])),
  },
  'change set': {
    action: 'write',
    pattern: '*.txt',
    make: (call, name) => admitChanges(call, [newFile(call, `${name}.txt`)]),
  },
  connection: { action: 'net', pattern: '*.example.com', make: connect },
};

export async function useGate(...rules) {
  const { world, wiring, services, start } = useWiring({ rules });
  const session = await start();
  const reviews = () => services.reviews.list({ repositories: null });
  const waiting = () => reviews().filter(({ kept }) => !kept);
  return {
    world,
    gate: wiring.gate,
    services,
    session,
    call: (more = {}) =>
      wiring.gate.startCall(session, { tool: 'test', args: {}, cwd: world.workspace, ...more }),
    shelved: () => reviews().filter(({ kept }) => kept),
    async reviews(count = 1) {
      await expect.poll(waiting, { interval: 5 }).toHaveLength(count);
      return waiting();
    },
    approve: ({ id }, more = {}) => services.reviews.approve(approval.parse({ id, revision: 1, ...more })),
    /** Runs `meanwhile` once, just after the first write to the trace that holds an event of this type. */
    whileRecording(type, meanwhile) {
      const append = services.traces.append.bind(services.traces);
      services.traces.append = async (root, id, ...events) => {
        await append(root, id, ...events);
        if (!events.some((event) => event.type === type)) return;
        services.traces.append = append;
        await meanwhile();
      };
    },
  };
}
