import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { describeFinding } from '../../config/lint';
import { loadSingleFile } from '../../config/load';
import { PolicyStore } from '../../config/policy-store';
import type { CommandVerdict } from '../../judge/judge';
import { judgeLine, judgeRequest, type RequestSetting } from '../../judge/request';
import type { Policy } from '../../policy/policy';
import type { Decision, Level } from '../../protocol/decision';
import { LevelDetector } from '../../sandbox/level';
import { Refusal } from '../../support/errors';
import { findFolders, type Folders } from '../../support/folders';
import { oneLine } from '../../support/text';
import { findWorkspace, type Workspace } from '../../workspace/workspace';
import { describeDecider, EXIT, print, printJson, say } from '../output';

export interface CheckOptions {
  batch?: boolean;
  policy?: string;
  agent?: string;
  user?: string;
  task?: string;
  label?: string[];
  method?: string;
  args?: string;
  time?: string;
  level?: string;
  shell?: string;
  json?: boolean;
}

export async function check(
  action: string | undefined,
  target: string | undefined,
  options: CheckOptions,
): Promise<void> {
  if (options.batch ? action !== undefined : target === undefined) {
    throw new Refusal('give either an action and a target, as in `airlock check write src/a.ts`, or --batch');
  }
  const cwd = process.cwd();
  const folders = findFolders();
  const workspace = findWorkspace(cwd, folders.home);
  const policy = options.policy
    ? policyOfFile(options.policy, workspace, folders)
    : policyInForce(workspace, folders);
  // Probing would create the state folder, and `check` leaves nothing behind.
  const probeFolder = existsSync(folders.state) ? folders.state : tmpdir();
  let level: Level | undefined;
  const setting = {
    policy,
    workspace,
    folders,
    cwd,
    level: () => (level ??= new LevelDetector(probeFolder).detect().level),
  };

  if (options.batch) {
    for await (const line of inputLines()) {
      if (line.trim() !== '') printJson(publicFields(judgeLine(line, setting)));
    }
  } else {
    checkOne({ ...options, action, target, labels: options.label, args: parseArgs(options.args) }, setting);
  }
  if (policy.broken) process.exitCode = EXIT.usage;
}

/** `readline` also ends a line at U+2028 and U+2029, which a JSON string may hold. */
async function* inputLines(): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    const lines = String(chunk).split('\n');
    lines[0] = rest + (lines[0] ?? '');
    rest = lines.pop() ?? '';
    yield* lines;
  }
  yield rest;
}

function policyOfFile(file: string, workspace: Workspace, folders: Folders): Policy {
  const policy = loadSingleFile(resolve(file), workspace, folders);
  if (!Array.isArray(policy)) return policy;
  for (const error of policy) say(describeFinding(error, process.cwd()));
  throw new Refusal(`${file} cannot be used`);
}

function policyInForce(workspace: Workspace, folders: Folders): Policy {
  const { policy, status } = new PolicyStore(folders, { readOnly: true }).get(workspace);
  for (const error of status.errors) say(describeFinding(error, process.cwd()));
  if (status.errors.length > 0 && !policy.broken) say('The last good policy stays in force.');
  if (status.untrusted)
    say("This workspace's policy has changes that nobody has trusted. Run `airlock policy trust`.");
  if (!status.governed) say('This workspace has no policy, so this is what airlock:recommended says.');
  return policy;
}

function parseArgs(json: string | undefined): unknown {
  try {
    return json === undefined ? undefined : JSON.parse(json);
  } catch {
    throw new Refusal(`--args takes a JSON object, such as '{"project": "WEB-1"}'`);
  }
}

function checkOne(request: { json?: boolean; [field: string]: unknown }, setting: RequestSetting): void {
  const verdict = judgeRequest(request, setting);
  if (typeof verdict === 'string') throw new Refusal(verdict);
  if (verdict.effect !== 'allow') process.exitCode = EXIT.finding;
  if (request.json) return printJson(publicFields(verdict));

  print(`${verdict.effect}: ${verdict.action} ${oneLine(verdict.target)}`);
  print(`  ${verdict.reason}`);
  if (verdict.rule ?? verdict.source) print(`  ${describeDecider(verdict)}`);
  const parts = 'parts' in verdict ? (verdict as CommandVerdict).parts : [];
  if (parts.length < 2) return;
  for (const part of parts)
    print(`    ${part.effect}: ${part.action} ${oneLine(part.target)} (${describeDecider(part)})`);
}

function publicFields({ effect, rule, source, reason, risk }: Decision): Decision {
  return { effect, rule, source, reason, risk };
}
