import type { Workspace } from '../workspace/workspace';
import { gateOwnEdit } from './edit';
import type { Gate } from './gate';

const PATH = 'airlock-sample.md';
const TEXT = `# Your first review

An agent's change waits like this until you answer it.
Edit this line before you approve, and your version is what lands.
`;

/** Proposes a small file, as an agent would, so that a person can try a review. */
export async function proposeSample(gate: Gate, workspace: Workspace): Promise<void> {
  const session = await gate.services.sessions.start({ workspace, agent: 'sample' });
  try {
    const { call } = await gate.begin(session, { tool: 'Write', args: { path: PATH }, cwd: workspace.root });
    const askBecause = 'this is a sample, to try a review';
    await gateOwnEdit(call, {
      files: [{ path: PATH, action: 'write' }],
      propose: () => [Buffer.from(TEXT)],
      askBecause,
    });
  } finally {
    await gate.end(session, 'the sample was answered');
  }
}
