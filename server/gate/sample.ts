import { Refusal } from '../support/errors';
import { logError } from '../support/log';
import type { Workspace } from '../workspace/workspace';
import { admitOwnEdit } from './kinds/edit';
import type { Gate } from './gate';

const PATH = 'airlock-sample.md';
const TEXT = `# Your first review

An agent's change waits like this until you answer it.
Edit this line before you approve, and your version is what lands.
`;

async function propose(gate: Gate, workspace: Workspace, waiting: () => void): Promise<void> {
  const session = await gate.services.sessions.start({ workspace, agent: 'sample' });
  try {
    const request = { tool: 'Write', args: { path: PATH }, cwd: workspace.root, waiting };
    const call = await gate.startCall(session, request);
    const ruling = await admitOwnEdit(call, {
      files: [{ path: PATH, action: 'write' }],
      propose: () => [Buffer.from(TEXT)],
      askBecause: 'this is a sample, to try a review',
    });
    if (!ruling.allowed) throw new Refusal(`The sample cannot be tried here. ${ruling.reason}`);
  } finally {
    await gate.end(session, 'the sample was answered');
  }
}

/** Proposes a small file, as an agent would, so that a person can try a review. Resolves once that waits. */
export function proposeSample(gate: Gate, workspace: Workspace): Promise<null> {
  return new Promise((resolve, reject) => {
    const done = (): void => resolve(null);
    propose(gate, workspace, done).then(done, (error: unknown) => {
      if (!(error instanceof Refusal)) logError(error);
      reject(error);
    });
  });
}
