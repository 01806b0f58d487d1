// The life of an agent in a draft. `airlock start` runs its process; the daemon prepares the confinement, ties the
// agent's sessions to the draft, and tidies up when it has gone.
import { join } from 'node:path';
import type { Draft } from '../../drafts/draft';
import { decisionWithoutRule } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import type { AgentLaunch } from '../../protocol/drafts';
import { removeTree } from '../../sandbox/files';
import { ConfinedAgent } from '../../sandbox/linux/confinement/confined-agent';
import { planLaunch } from '../../sandbox/linux/confinement/launch';
import { OwnFiles, type OwnPlaces } from '../../sandbox/linux/confinement/own-places';
import { agentVariables, wordsIn } from '../../sandbox/linux/confinement/variables';
import { makeViewFolder } from '../../sandbox/linux/view/folder';
import { describeProcess } from '../../sandbox/processes';
import { isAlive, watchProcess } from '../../sessions/agent-process';
import type { Session } from '../../sessions/session';
import { describeError, Refusal } from '../../support/errors';
import { logError } from '../../support/log';
import { headingOf } from '../ask';
import { Call } from '../call';
import { namesOf } from '../changes/in-place/notices';
import { shelve } from '../changes/shelved';
import type { Gate } from '../gate';
import { admitOwnWrites } from './own-writes';
import { offerDraft } from './review';
import { joinDraft } from './sessions';
import type { ChangeSet } from '../../workspace/files/change-set';

/** How a person has started an agent, with what its definition says of the files that it needs. */
export interface AgentStart {
  argv: string[];
  env: Record<string, string>;
  ticket: string;
  places: OwnPlaces;
  /** The files of its settings, in the home folder and in the workspace. */
  settingsFiles: string[];
}

const agentFolderOf = (draft: Draft): string => join(draft.folder, 'agent');

function seat(gate: Gate, draft: Draft, starter: ConfinedAgent['starter']): ConfinedAgent {
  const { files } = draft;
  const agent = (draft.agent = new ConfinedAgent(agentFolderOf(draft), starter, files.roots, files));
  files.beforeChange.add(agent.drop);
  // The process keeps its own folder open, so a remount never looks for that one's layers again.
  if (files.covers(starter.cwd)) files.pinned.add(starter.cwd);
  for (const folder of files.pinned) files.layer.prepareFolder(folder);
  agent.unwatch = watchProcess(starter, () => void agentLeft(gate, draft).catch(logError));
  return agent;
}

/** Prepares the confinement of an agent that is to work in `session`. `pid` is its `airlock start`. */
export async function startAgent(
  gate: Gate,
  draft: Draft,
  session: Session,
  start: AgentStart & { pid: number; cwd: string },
): Promise<Pick<AgentLaunch, 'folder' | 'words' | 'inputs'>> {
  const { home, state } = gate.folders;
  const { argv, cwd, ticket, places, settingsFiles } = start;
  const starter = describeProcess(start.pid);
  if (!starter)
    throw new Refusal('the daemon cannot see this process. Run `airlock daemon stop`, and try again');
  if (draft.hasUncollected)
    throw new Refusal(`what the last agent in ${draft.id} wrote could not be stored. Make room on the disk`);
  if (draft.agent) throw new Refusal(`an agent is working in ${draft.id} already`);
  const agent = seat(gate, draft, { pid: starter.pid, identity: starter.identity, cwd });
  try {
    await removeTree(agent.folder);
    agent.save();
    await joinDraft(gate.services, session, draft, agent);
    await draft.followUser('whole');
    const { knowledge } = session.sandboxes;
    const { root: workspace, gitFolder } = draft.workspace;
    const place = { id: draft.id, workspace, gitFolder, home, folder: agent.folder };
    const options = makeViewFolder(place, 'staged', knowledge, join(agent.folder, 'tmp'));
    const named = wordsIn(argv, settingsFiles);
    const env = agentVariables(start.env, places, named);
    const plan = gate.judgeFor(session, { tool: 'start', args: {}, cwd }).plan();
    const own = new OwnFiles(places, agent.folder, home);
    const { words, inputs } = await planLaunch(agent, own, options, {
      argv,
      cwd,
      env,
      plan,
      ticket,
      named,
      state,
    });
    await agent.hide(plan, knowledge.scans);
    gate.services.drafts.changed(workspace);
    return { folder: agent.folder, words, inputs: inputs.map((bytes) => bytes.toString('base64')) };
  } catch (error) {
    await agentLeft(gate, draft).catch(logError);
    throw error;
  }
}

/** Tells the daemon about an agent whose mounts the process `holder` has made. */
export function attachAgent(gate: Gate, { id, agent }: Draft, start: AgentStart, holder: number): void {
  if (!agent) throw new Refusal(`${id} has no agent any more. Go on with \`airlock start --draft ${id}\`.`);
  const { places, ticket, env } = start;
  const named = wordsIn(start.argv, start.settingsFiles);
  const own = new OwnFiles(places, agent.folder, gate.folders.home);
  agent.attach({ ticket, env, givenEnv: agentVariables(env, places, named), named, holder, own });
}

/** What an agent's process has changed in the home folder waits for a person among the shelved change sets. */
async function offerAfterExit(call: Call, changes: ChangeSet, reason: string): Promise<string[]> {
  if (changes.length === 0) return [];
  const target = namesOf(call, changes);
  const decision = {
    ...plainVerdict('write', target, decisionWithoutRule('ask', reason)),
    risk: 'critical' as const,
  };
  await call.attempt(decision, call.outcome('denied', reason));
  const heading = await headingOf(call, {
    action: 'write',
    target,
    decision,
    scopes: [],
    undo: 'Undo puts them back as they were.',
  });
  await shelve(call, heading, changes, { whole: false, stale: [], fromHome: true });
  return [`${reason} That waits for you, in ${target}: see \`airlock review list --kept\`.`];
}

/** Each step is tried whatever became of the others, and a failure becomes a note for the person. */
async function tidyAfter(gate: Gate, draft: Draft, agent: ConfinedAgent): Promise<string[]> {
  const { services } = gate;
  const notes: string[] = [];
  async function step(work: () => unknown): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      notes.push(describeError(error));
      return false;
    }
  }
  const sessions = services.sessions.all.filter((one) => one.confinedAgent === agent && !one.state.frozen);
  for (const session of sessions) await step(() => gate.handed.confirmUnreported(session, () => true));
  await agent.detach();
  const session = sessions.at(-1) ?? services.sessions.standIn(draft.identity);
  Object.assign(session, { draft, confinedAgent: agent });
  // Nobody waits any more, so a write that would ask at once is shelved.
  const call = new Call(services, session, {
    tool: 'exit',
    args: {},
    cwd: draft.workspace.root,
    signal: AbortSignal.abort(),
  });
  const isCollected = await step(() => admitOwnWrites(call, () => false));
  const { own, named = new Set<string>() } = agent.attachment ?? {};
  if (own) {
    const offer = async (changes: ChangeSet, reason: string): Promise<number> =>
      notes.push(...(await offerAfterExit(call.with({ byPerson: true }), changes, reason)));
    await step(() => own.carryOutAll(agent.starter.cwd));
    await step(() =>
      offer(own.changedSettings(), 'The agent changed its own settings, which can run programs.'),
    );
    await step(() =>
      offer(
        own.writtenByHooks(named, `.${draft.id}`),
        'A hook wrote in your home folder, which it cannot do from a draft.',
      ),
    );
  }
  for (const one of sessions)
    await step(async () => notes.push(...(await gate.end(one, 'its agent is gone'))));
  draft.files.beforeChange.delete(agent.drop);
  // What could not be taken in, as on a full disk, is tried again at the daemon's next start.
  if (isCollected) await step(() => agent.remove());
  draft.hasUncollected = !isCollected;
  draft.agent = undefined;
  await step(() => offerOrRemove(gate, draft));
  services.drafts.changed(draft.workspace.root);
  return notes;
}

/** A draft that was sent back waits for its agent, and any other for a person. */
async function offerOrRemove({ services }: Gate, draft: Draft): Promise<void> {
  if (!draft.record.isSentBack) await offerDraft(services, draft);
  await services.drafts.removeIfSpent(draft);
}

/** Runs once an agent has exited or was killed. Gives what the person should know. */
export async function agentLeft(gate: Gate, draft: Draft): Promise<string[]> {
  const { agent } = draft;
  return agent ? (agent.leaving ??= tidyAfter(gate, draft, agent)) : [];
}

/** Takes over what an agent's folder holds, where that agent was not seen to leave. */
export async function recoverAgent(gate: Gate, draft: Draft): Promise<void> {
  const starter = draft.agent?.starter ?? ConfinedAgent.starterOf(agentFolderOf(draft));
  if (starter && !draft.agent) seat(gate, draft, starter);
  if (starter && !isAlive(starter)) await agentLeft(gate, draft);
}

/**
 * Runs at the daemon's start. An agent that is still running keeps its place, and its draft the review that it had. Every
 * other draft gets one.
 */
export async function recoverDrafts(gate: Gate): Promise<void> {
  await gate.services.drafts.load();
  // One whose workspace is gone must not keep the daemon from starting.
  for (const draft of gate.services.drafts.all)
    await recoverAgent(gate, draft)
      .then(() => (draft.agent && !draft.record.isOffered ? undefined : offerOrRemove(gate, draft)))
      .catch(logError);
}
