// Takes a workflow's steps with a stand-in for Claude Code, which in a draft works through a puppet.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { Conversation, type Hands } from '../../../support/agents/conversation';
import { handsOf, puppetWords } from '../../../support/agents/puppet';
import { type Machine, NODE } from '../machine/machine';
import { HOME, run, type Step, stepsOf, type Workflow } from '../workflow';
import { type Agent, folderOf, inputOf, START_DRAFT, type StepResult, withoutNotes } from './agent';

const PUPPET_PORT = 7101;

function readAll(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? readFileSync(path, 'utf8') : '';
  return readdirSync(path)
    .sort()
    .map((name) => readAll(join(path, name)))
    .join('\n');
}

async function startHands(
  machine: Machine,
  workflow: Workflow,
  inDraft: boolean,
): Promise<Hands & { end?(): Promise<unknown> }> {
  if (!inDraft)
    return {
      run: (...given) => machine.run(...given),
      readAll: async (path) => readAll(machine.outside(path)),
    };
  let accept!: (socket: Socket) => void;
  const connected = new Promise<Socket>((resolve) => (accept = resolve));
  await machine.listen({ host: '127.0.0.1', port: PUPPET_PORT }, accept);
  const [program, ...args] = [...START_DRAFT, ...puppetWords(NODE, PUPPET_PORT)];
  const ended = machine.run(program!, args, { cwd: folderOf(workflow) });
  const socket = await Promise.race([connected, ended]);
  if ('stderr' in socket) throw new Error(`The draft did not start: ${socket.stderr}`);
  return { ...handsOf(socket), end: () => (socket.end(), ended) };
}

export const standInAgent: Agent = async (machine, workflow, observer, inDraft) => {
  const hands = await startHands(machine, workflow, inDraft);
  const settings = JSON.parse(readFileSync(machine.outside('~/.claude/settings.json'), 'utf8'));
  const conversation = new Conversation(hands, settings, HOME, folderOf(workflow));
  async function take(step: Step): Promise<StepResult> {
    const { status, stdout, told } = await conversation.take(step.tool, inputOf(step));
    return { status, output: withoutNotes(stdout), told };
  }

  await conversation.begin('Do the task');
  await observer.started();
  const results: StepResult[] = [];
  for (const [index, step] of stepsOf(workflow).entries()) {
    observer.stepping(index);
    const result = await take(step);
    const isExplained = result.status !== step.status && workflow.cause?.test(result.told);
    const advised = isExplained && /^Airlock\b.*`(kill [\d ]+)`/m.exec(result.told)?.[1];
    results.push(advised ? { ...(await take(run(advised))), wasAdvised: true } : result);
  }
  observer.finished();
  observer.stepping(results.length);
  await conversation.send('Stop', { last_assistant_message: 'Done.' });
  await conversation.send('SessionEnd', { reason: 'other' });
  await hands.end?.();
  return results;
};
