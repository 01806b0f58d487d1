import * as z from 'zod';
import { list, word } from '../../policy-schema/values';
import { decisionWithoutRule } from '../policy/decide';
import type { Policy } from '../policy/policy';
import { ACTIONS, type Decision, type Level, LEVELS } from '../protocol/decision';
import { SHELLS, systemShell } from '../protocol/run';
import type { Folders } from '../support/folders';
import type { Workspace } from '../workspace/workspace';
import { askerWithoutSession, Judge, type Verdict } from './judge';

const optionalText = z
  .string()
  .nullish()
  .transform((value) => value ?? undefined);

const requestSchema = z.object({
  action: word(...ACTIONS),
  target: z.string(),
  cwd: optionalText,
  agent: optionalText,
  user: optionalText,
  task: optionalText,
  labels: list(z.string()).optional(),
  method: optionalText,
  args: z.record(z.string(), z.unknown()).nullish(),
  time: z
    .union(
      [
        z.iso.datetime({ offset: true, local: true }),
        z.iso.datetime({ offset: true, precision: z.TimePrecision.Minute }),
        z.iso.date(),
      ],
      'must be an ISO 8601 time',
    )
    .nullish(),
  level: word(...LEVELS).nullish(),
  shell: word(...SHELLS).nullish(),
});

export interface RequestSetting {
  policy: Policy;
  workspace: Workspace;
  folders: Folders;
  /** For requests that name none. A request's own relative `cwd` starts at the workspace's root. */
  cwd: string;
  /** Asked only for a command that names no level. */
  level(): Level;
}

/** Judges a request of `airlock check`, as for a session with no past. A malformed one gives what is wrong with it. */
export function judgeRequest(input: unknown, setting: RequestSetting): Verdict | string {
  const { data: request, error } = requestSchema.safeParse(input);
  if (!request) {
    return error.issues.map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`).join('; ');
  }
  const { action, target, method, agent, user, task } = request;
  const asker = askerWithoutSession({
    agent,
    user,
    task,
    labels: request.labels ?? [],
    time: request.time ? new Date(request.time) : new Date(),
    level: request.level ?? (action === 'run' ? setting.level() : 'checked'),
  });
  const cwd = request.cwd ?? setting.cwd;
  const shell = request.shell ?? systemShell();
  return new Judge({ ...setting, asker }).access({
    action,
    target,
    cwd,
    shell,
    method,
    args: request.args ?? {},
  });
}

/** The decision for one line of a batch. */
export function judgeLine(line: string, setting: RequestSetting): Decision {
  let input: unknown;
  try {
    input = JSON.parse(line.trim());
  } catch {
    return decisionWithoutRule('deny', 'The request is malformed: it is not JSON.');
  }
  const verdict = judgeRequest(input, setting);
  return typeof verdict === 'string'
    ? decisionWithoutRule('deny', `The request is malformed: ${verdict}.`)
    : verdict;
}
