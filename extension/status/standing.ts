import { basename } from 'node:path';
import type { Level } from '../../server/protocol/decision';
import type { WorkspaceStatus } from '../../server/protocol/status';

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
  remarks: Remark[];
}

export function standingOf({ folder, workspace, policy, enforcement, agents }: WorkspaceStatus): Standing {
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
  const fix = (text: string): Remark['action'] => ({
    title: 'Copy the fix',
    command: 'airlock.copyFix',
    argument: text,
  });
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
  remarks.push({ text: `Level: ${level}`, detail: LEVEL_MEANINGS[level] });
  if (problem) remarks.push({ text: problem.message, detail: problem.fix, action: fix(problem.fix) });
  for (const { title, state, problems, detected } of agents) {
    if (!detected && state === 'not set up') continue;
    remarks.push({ text: `${title}: ${state}`, action: state === 'not set up' ? setUp : undefined });
    if (state !== 'not set up')
      remarks.push(
        ...problems.map(({ message, fix: text }) => ({ text: message, detail: text, action: fix(text) })),
      );
  }
  const trouble = policy.errors.length > 0 ? 'policy error' : policy.untrusted && 'policy not trusted';
  return { label: trouble ? `${level}, ${trouble}` : level, alarming: trouble !== null, remarks };
}
