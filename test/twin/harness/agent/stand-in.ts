// Takes a workflow's steps as Claude Code does: it sends each event to the hooks in the user's settings, obeys their
// answers, and runs commands in a shell with the same preamble. The published program takes seconds to start, so
// only the workflows that depend on its own behaviour use it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { shellQuote } from '../../../../server/support/text';
import type { Machine } from '../machine/machine';
import { HOME, run, type Step, stepsOf } from '../workflow';
import { type Agent, folderOf, inputOf, type StepResult, withoutNotes } from './agent';

const CONVERSATION = '5f0c7c1e-twin';
const TRANSCRIPT = `${HOME}/.claude/projects/shop/${CONVERSATION}.jsonl`;
const SHELL_SCRIPTS = `${HOME}/.claude/session-env/${CONVERSATION}`;
const FOLDER_FILE = '/tmp/claude-cwd';

type Input = Record<string, string>;

interface Settings {
  env?: Input;
  hooks?: Record<string, { matcher?: string; hooks: { command: string }[] }[]>;
}

interface HookAnswer {
  isDenied: boolean;
  told: string;
  updatedInput?: Input;
}

class Conversation {
  private readonly settings: Settings;

  constructor(
    private readonly machine: Machine,
    private cwd: string,
  ) {
    this.settings = JSON.parse(readFileSync(machine.outside('~/.claude/settings.json'), 'utf8'));
  }

  async begin(prompt: string): Promise<void> {
    await this.machine.script(`mkdir -p ${SHELL_SCRIPTS} $(dirname ${TRANSCRIPT}); touch ${TRANSCRIPT}`);
    await this.send('SessionStart', { source: 'startup' });
    await this.send('UserPromptSubmit', { prompt });
  }

  async take(step: Step, index: number | string): Promise<StepResult> {
    const call = { tool_name: step.tool, tool_use_id: `toolu_${index}`, tool_input: inputOf(step) };
    const before = await this.send('PreToolUse', call);
    if (before.isDenied) return { status: 126, output: '', told: before.told };

    const tool_input = before.updatedInput ?? call.tool_input;
    const { status, stdout, stderr } =
      step.tool === 'Bash' ? await this.runCommand(tool_input.command!) : await this.writeFile(tool_input);
    const after = await (status === 0
      ? this.send('PostToolUse', { ...call, tool_input, tool_response: { stdout, stderr } })
      : this.send('PostToolUseFailure', { ...call, tool_input, error: `Exit code ${status}\n${stderr}` }));
    return {
      status,
      output: withoutNotes(stdout),
      told: [before.told, stdout, stderr, after.told].join('\n'),
    };
  }

  async send(event: string, fields: { tool_name?: string; [name: string]: unknown }): Promise<HookAnswer> {
    const { cwd, machine, settings } = this;
    const common = { session_id: CONVERSATION, transcript_path: TRANSCRIPT, permission_mode: 'default', cwd };
    const input = JSON.stringify({ ...common, hook_event_name: event, ...fields });
    const hooks = (settings.hooks?.[event] ?? [])
      .filter(({ matcher }) => !matcher || new RegExp(`^(${matcher})$`).test(fields.tool_name ?? ''))
      .flatMap((group) => group.hooks);
    const answer: HookAnswer = { isDenied: false, told: '' };
    for (const { command } of hooks) {
      const { status, stdout, stderr } = await machine.run('sh', ['-c', command], {
        cwd,
        input,
        env: settings.env,
      });
      const reply = (status === 0 && stdout.trim() && JSON.parse(stdout).hookSpecificOutput) || {};
      answer.isDenied ||= status === 2 || reply.permissionDecision === 'deny';
      answer.updatedInput = reply.updatedInput ?? answer.updatedInput;
      // The model reads the reason for a denial, but not the reason for an approval.
      const reason = reply.permissionDecision === 'deny' ? reply.permissionDecisionReason : undefined;
      answer.told += [status === 2 && stderr, reason, reply.additionalContext].filter(Boolean).join('\n');
    }
    return answer;
  }

  private async runCommand(command: string): Promise<{ status: number; stdout: string; stderr: string }> {
    const { cwd, machine, settings } = this;
    const preamble = readdirSync(machine.outside(SHELL_SCRIPTS))
      .sort()
      .map((name) => readFileSync(machine.outside(`${SHELL_SCRIPTS}/${name}`), 'utf8'));
    const last = `true && eval ${shellQuote(command)} < /dev/null && pwd -P >| ${FOLDER_FILE}`;
    const script = [...preamble, last].join('\n');
    const env = { CLAUDECODE: '1', GIT_EDITOR: 'true', ...settings.env };
    const prefix = settings.env?.CLAUDE_CODE_SHELL_PREFIX;
    const result = await machine.run('bash', ['-c', prefix ? `${prefix} ${shellQuote(script)}` : script], {
      cwd,
      env,
    });
    if (result.status === 0 && existsSync(machine.outside(FOLDER_FILE)))
      this.cwd = readFileSync(machine.outside(FOLDER_FILE), 'utf8').trim();
    return result;
  }

  private async writeFile(input: Input): Promise<{ status: number; stdout: string; stderr: string }> {
    const { file_path: path, old_string: from, new_string: to } = input;
    let { content } = input;
    if (from !== undefined) {
      const pieces = (await this.machine.run('cat', [path!])).stdout.split(from);
      if (pieces.length !== 2)
        return { status: 1, stdout: '', stderr: 'The text to replace is not there once.' };
      content = pieces.join(to);
    }
    return this.machine.run('sh', ['-c', 'mkdir -p "${0%/*}" && cat > "$0"', path!], { input: content });
  }
}

export const standInAgent: Agent = async (machine, workflow, observer) => {
  const conversation = new Conversation(machine, folderOf(workflow));
  await conversation.begin('Do the task');
  await observer.started();
  const results: StepResult[] = [];
  for (const [index, step] of stepsOf(workflow).entries()) {
    observer.stepping(index);
    const result = await conversation.take(step, index);
    const isExplained = result.status !== step.status && workflow.cause?.test(result.told);
    const advised = isExplained && /^Airlock\b.*`(kill [\d ]+)`/m.exec(result.told)?.[1];
    if (advised) results.push({ ...(await conversation.take(run(advised), `${index}b`)), wasAdvised: true });
    else results.push(result);
  }
  observer.finished();
  await conversation.send('SessionEnd', { reason: 'other' });
  return results;
};
