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

/** The level's own name would be misread in the status bar, where "staged" sits beside git's branch. */
const LEVEL_LABELS: Record<Level, string> = {
  staged: 'full sandbox',
  confined: 'partial sandbox',
  checked: 'no sandbox',
};

/** One thing to know about a workspace, and what can be done about it. */
export interface StatusLine {
  text: string;
  detail?: string;
  action?: { title: string; command: string; argument?: unknown };
}

export interface StatusSummary {
  /** A word or two for the status bar. */
  label: string;
  needsAttention: boolean;
  /** This replaces the shield or the warning sign. */
  icon?: string;
  lines: StatusLine[];
}

function problemLine({ message, fix }: Problem): StatusLine {
  return {
    text: message,
    detail: fix,
    action: { title: 'Copy the fix', command: 'airlock.copyFix', argument: fix },
  };
}

/** Settings prove nothing, so only an agent whose hook has called is said to be governed. */
function agentLines(agent: AgentStatus, paused: boolean, setUp: StatusLine['action']): StatusLine[] {
  const { title, state, problems, detected } = agent;
  const text = `${title}: ${state}`;
  if (state === 'not set up') return detected ? [{ text, detail: 'Not governed.', action: setUp }] : [];
  let detail = problems.length > 0 ? 'It may not be governed now: see below.' : 'Governed.';
  if (state === 'set up') detail = 'Not known to be governed: no event has come from it yet.';
  if (paused) detail = 'Not governed while Airlock is paused.';
  const obstacles = problems.map(({ message, fix }) => problemLine({ message: `${title}: ${message}`, fix }));
  return [{ text, detail }, ...obstacles];
}

/** Describes the states that a person has switched on and can switch off. */
function temporaryStateLines({ folder, paused, lunch }: WorkspaceStatus, frozen: number): StatusLine[] {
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
  ].flatMap((line) => line || []);
}

/** `frozen` counts the workspace's frozen sessions. */
export function summarizeStatus(status: WorkspaceStatus, frozen: number): StatusSummary {
  const { folder, workspace, policy, enforcement, agents, paused, lunch } = status;
  const setUp = { title: 'Set up', command: 'airlock.setUp', argument: folder };
  if (!policy.governed) {
    const line = {
      text: 'Not governed',
      detail: 'There is no policy, so agents work here unchecked.',
      action: setUp,
    };
    return { label: 'not governed', needsAttention: false, icon: 'unlock', lines: [line] };
  }
  const { level, problem } = enforcement;
  const lines: StatusLine[] = policy.errors.map(({ file, range, message }) => ({
    text: `Policy error in ${basename(file)}, line ${range.start.line + 1}`,
    detail: message,
    action: {
      title: 'Go to the error',
      command: 'airlock.showRule',
      argument: { workspace, rule: null, source: `${file}:${range.start.line + 1}` },
    },
  }));
  if (policy.untrusted) {
    lines.push({
      text: 'Policy not trusted: only its stricter rules apply',
      detail: policy.untrusted.loosens.join(' '),
      action: { title: 'Review and trust', command: 'airlock.trustPolicy', argument: folder },
    });
  }
  const meaning = paused ? 'Not in force for agents while Airlock is paused.' : LEVEL_MEANINGS[level];
  lines.push({ text: `Level: ${level}`, detail: meaning });
  if (problem) lines.push(problemLine(problem));
  lines.push(...agents.flatMap((agent) => agentLines(agent, paused !== null, setUp)));
  const trouble = policy.errors.length > 0 ? 'policy error' : policy.untrusted && 'policy not trusted';
  const connected = agents.filter(({ state }) => state !== 'not set up');
  const isInDoubt = connected.some(({ problems }) => problems.length > 0);
  const governance =
    connected.length === 0
      ? 'no agent connected'
      : `${isInDoubt ? 'check hooks' : 'governed'}, ${LEVEL_LABELS[level]}`;
  const usualIcon = connected.length === 0 ? 'unlock' : isInDoubt ? 'warning' : undefined;
  if (connected.length === 0)
    lines.unshift({
      text: 'No agent is connected',
      detail: "The policy applies only to 'airlock run' and 'airlock mcp' until an agent's hooks are set up.",
      action: setUp,
    });
  const states = [
    paused ? `paused until ${clockTime(paused.until)}` : governance,
    lunch && `lunch until ${clockTime(lunch.until)}`,
    frozen > 0 && `${frozen} frozen`,
    enforcement.refusesCommands && 'commands refused',
    trouble,
  ];
  return {
    label: states.filter(Boolean).join(', '),
    needsAttention: trouble !== null || paused !== null || frozen > 0 || enforcement.refusesCommands === true,
    icon: frozen > 0 ? 'stop-circle' : paused ? 'debug-pause' : lunch && !trouble ? 'coffee' : usualIcon,
    lines: [...temporaryStateLines(status, frozen), ...lines],
  };
}
