import { basename } from 'node:path';
import type { Level } from '../../server/protocol/decision';
import type { AgentStatus, Problem, WorkspaceStatus } from '../../server/protocol/status';
import { count } from '../../server/support/text';
import { clockTime } from '../text/words';

const LEVEL_MEANINGS: Record<Level, string> = {
  staged: 'Commands run in a sandbox, and their writes wait until they are allowed or approved.',
  confined: 'Commands run in a sandbox. Their writes land first, and a denial puts them back.',
  checked: 'Commands run without a sandbox. They are judged by their text, and their writes afterwards.',
};

/** One thing to know about a workspace, and what can be done about it. */
export interface Remark {
  text: string;
  detail?: string;
  action?: { title: string; command: string; argument?: unknown };
}

export interface Standing {
  /** A word or two for the status bar. */
  label: string;
  alarming: boolean;
  /** In place of the usual one. */
  icon?: string;
  remarks: Remark[];
}

function problemRemark({ message, fix }: Problem): Remark {
  return {
    text: message,
    detail: fix,
    action: { title: 'Copy the fix', command: 'airlock.copyFix', argument: fix },
  };
}

/** Settings prove nothing, so only an agent whose hook has called is said to be governed. */
function agentRemarks(agent: AgentStatus, paused: boolean, setUp: Remark['action']): Remark[] {
  const { title, state, problems, detected } = agent;
  const text = `${title}: ${state}`;
  if (state === 'not set up') return detected ? [{ text, detail: 'Not governed.', action: setUp }] : [];
  let detail = problems.length > 0 ? 'It may not be governed now: see below.' : 'Governed.';
  if (state === 'set up') detail = 'Not known to be governed: no event has come from it yet.';
  if (paused) detail = 'Not governed while Airlock is paused.';
  const obstacles = problems.map(({ message, fix }) =>
    problemRemark({ message: `${title}: ${message}`, fix }),
  );
  return [{ text, detail }, ...obstacles];
}

/** About what a person has switched on, and can switch off. */
function passingRemarks({ folder, paused, lunch }: WorkspaceStatus, frozen: number): Remark[] {
  return [
    frozen > 0 && {
      text: `${count(frozen, 'session')} frozen`,
      detail: 'Every call of a frozen session is denied.',
      action: { title: 'End a session', command: 'airlock.endSession' },
    },
    paused && {
      text: `Paused until ${clockTime(paused.until)}`,
      detail: "Agents' calls are recorded, but not judged.",
      action: { title: 'Resume', command: 'airlock.resume', argument: folder },
    },
    lunch && {
      text: `At lunch until ${clockTime(lunch.until)}`,
      detail: 'Reversible edits land without a review.',
      action: { title: 'Review edits again', command: 'airlock.endLunch', argument: folder },
    },
  ].flatMap((remark) => remark || []);
}

/** `frozen` counts the workspace's frozen sessions. */
export function standingOf(status: WorkspaceStatus, frozen: number): Standing {
  const { folder, workspace, policy, enforcement, agents, paused, lunch } = status;
  const setUp = { title: 'Set up', command: 'airlock.setUp', argument: folder };
  if (!policy.governed) {
    const remark = {
      text: 'Not governed',
      detail: 'There is no policy, so agents work here unchecked.',
      action: setUp,
    };
    return { label: 'not governed', alarming: false, remarks: [remark] };
  }
  const { level, problem } = enforcement;
  const remarks: Remark[] = policy.errors.map(({ file, range, message }) => ({
    text: `Policy error in ${basename(file)}, line ${range.start.line + 1}`,
    detail: message,
    action: {
      title: 'Go to the error',
      command: 'airlock.showRule',
      argument: { workspace, rule: null, source: `${file}:${range.start.line + 1}` },
    },
  }));
  if (policy.untrusted) {
    remarks.push({
      text: 'Policy not trusted: only its stricter rules apply',
      detail: policy.untrusted.loosens.join(' · '),
      action: { title: 'Review and trust', command: 'airlock.trustPolicy', argument: folder },
    });
  }
  const meaning = paused ? 'Not in force for agents while Airlock is paused.' : LEVEL_MEANINGS[level];
  remarks.push({ text: `Level: ${level}`, detail: meaning });
  if (problem) remarks.push(problemRemark(problem));
  remarks.push(...agents.flatMap((agent) => agentRemarks(agent, paused !== null, setUp)));
  const trouble = policy.errors.length > 0 ? 'policy error' : policy.untrusted && 'policy not trusted';
  const states = [
    paused ? `paused until ${clockTime(paused.until)}` : level,
    lunch && `lunch until ${clockTime(lunch.until)}`,
    frozen > 0 && `${frozen} frozen`,
    enforcement.refusesCommands && 'commands refused',
    trouble,
  ];
  return {
    label: states.filter(Boolean).join(', '),
    alarming: trouble !== null || paused !== null || frozen > 0 || enforcement.refusesCommands === true,
    icon: frozen > 0 ? 'stop-circle' : paused ? 'debug-pause' : lunch && !trouble ? 'coffee' : undefined,
    remarks: [...passingRemarks(status, frozen), ...remarks],
  };
}
