// A confined agent's process also writes by itself: a hook of the user's formats a file, or an MCP server saves one. Such
// writes pass the gate as a call of their own, before each of the agent's calls and when its turn ends.
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { Call } from '../call';
import { DraftedWrites } from './drafted-writes';

const TEXT = "the agent's own process";

/** `isLeft` names the files that one of the agent's tools is writing at this moment. */
export async function admitOwnWrites(given: Call, isLeft: (path: string) => boolean): Promise<void> {
  const { draft, confinedAgent: agent } = given.session;
  if (!draft || !agent) return;
  await agent.collecting.runExclusive(async () => {
    const started = Date.now();
    const { paths, ...written } = await agent.collect(isLeft);
    const call = given.another({ tool: 'background', args: {}, subagent: undefined, ownFiles: undefined });
    const circumstances = { status: 0, text: TEXT, started, connections: [], withdraws: true };
    const writes = new DraftedWrites(call, draft, { ...written, ...circumstances });
    try {
      if (!writes.isEmpty) {
        const reason = 'It was written by a hook or a server of the agent, and by none of its tools.';
        await call.attempt(
          plainVerdict('run', TEXT, decisionWithoutRule(call.halt ? 'deny' : 'allow', reason)),
        );
        await writes.admitAll();
        if (writes.failure) throw writes.failure;
        const notes = writes.notes.join('\n');
        await call.record(call.outcome(writes.outcome, notes || undefined));
        if (notes) draft.tell(`a hook or an MCP server changed files. ${notes}`);
      }
    } catch (error) {
      agent.putOff(paths);
      throw error;
    } finally {
      await written.release();
    }
    // The process may still be writing what the draft has taken, so it keeps its own copy of that.
    const isRefused = (path: string): boolean => writes.refusedPaths.has(path);
    agent.drop(
      paths.filter((path) => isRefused(path) || !draft.files.at(path)),
      { keepsFolders: !writes.refused },
    );
  });
}
