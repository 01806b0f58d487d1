// Takes steps as Claude Code does: it sends each event to the hooks in the user's settings, obeys their answers, and
// runs commands in a shell with the same preamble. The published program takes seconds to start, so only the tests that
// depend on its own behaviour use it.
import { randomUUID } from 'node:crypto';
import { shellQuote } from '../../../server/support/text';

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

export interface Result {
  status: number;
  stdout: string;
  stderr: string;
}

/** What the agent's own process can do, in the place where it runs. */
export interface Hands {
  run(
    program: string,
    args: string[],
    options?: { cwd?: string; env?: Input; input?: string },
  ): Promise<Result>;
  /** A file's text, or that of all the files in a folder. It is empty where there is neither. */
  readAll(path: string): Promise<string>;
}

export class Conversation {
  private readonly transcript: string;
  private readonly shellScripts: string;

  constructor(
    private readonly hands: Hands,
    private readonly settings: Settings,
    home: string,
    private cwd: string,
    private readonly id = '5f0c7c1e-twin',
  ) {
    this.transcript = `${home}/.claude/projects/shop/${id}.jsonl`;
    this.shellScripts = `${home}/.claude/session-env/${id}`;
  }

  async begin(prompt: string): Promise<void> {
    await this.hands.run('sh', [
      '-c',
      'mkdir -p "$0" "${1%/*}"; touch "$1"',
      this.shellScripts,
      this.transcript,
    ]);
    await this.send('SessionStart', { source: 'startup' });
    await this.send('UserPromptSubmit', { prompt });
  }

  /** `told` is all that the model would read: output, errors, and the hooks' answers. */
  async take(tool: string, input: Input): Promise<{ status: number; stdout: string; told: string }> {
    const call = { tool_name: tool, tool_use_id: `toolu_${randomUUID()}`, tool_input: input };
    const before = await this.send('PreToolUse', call);
    if (before.isDenied) return { status: 126, stdout: '', told: before.told };

    const tool_input = before.updatedInput ?? call.tool_input;
    const { status, stdout, stderr } =
      tool === 'Bash' ? await this.runCommand(tool_input.command!) : await this.writeFile(tool_input);
    const after = await (status === 0
      ? this.send('PostToolUse', { ...call, tool_input, tool_response: { stdout, stderr } })
      : this.send('PostToolUseFailure', { ...call, tool_input, error: `Exit code ${status}\n${stderr}` }));
    return {
      status,
      stdout,
      told: [before.told, stdout, stderr, after.told].join('\n'),
    };
  }

  async send(event: string, fields: { tool_name?: string; [name: string]: unknown }): Promise<HookAnswer> {
    const { cwd, hands, settings } = this;
    const common = { session_id: this.id, transcript_path: this.transcript, permission_mode: 'default', cwd };
    const input = JSON.stringify({ ...common, hook_event_name: event, ...fields });
    const hooks = (settings.hooks?.[event] ?? [])
      .filter(({ matcher }) => !matcher || new RegExp(`^(${matcher})$`).test(fields.tool_name ?? ''))
      .flatMap((group) => group.hooks);
    const answer: HookAnswer = { isDenied: false, told: '' };
    for (const { command } of hooks) {
      const { status, stdout, stderr } = await hands.run('sh', ['-c', command], {
        cwd,
        input,
        env: settings.env,
      });
      const whole = status === 0 && stdout.trim() ? JSON.parse(stdout) : {};
      const reply = whole.hookSpecificOutput ?? {};
      answer.isDenied ||= status === 2 || reply.permissionDecision === 'deny';
      answer.updatedInput = reply.updatedInput ?? answer.updatedInput;
      // The model reads the reason for a denial, but not the reason for an approval.
      const reason = reply.permissionDecision === 'deny' ? reply.permissionDecisionReason : undefined;
      answer.told += [
        status === 2 && stderr,
        reason,
        reply.additionalContext,
        whole.reason,
        whole.systemMessage,
      ]
        .filter(Boolean)
        .join('\n');
    }
    return answer;
  }

  private async runCommand(command: string): Promise<Result> {
    const { cwd, hands, settings } = this;
    const preamble = await hands.readAll(this.shellScripts);
    const folderFile = `/tmp/claude-${this.id}-cwd`;
    const last = `true && eval ${shellQuote(command)} < /dev/null && pwd -P >| ${folderFile}`;
    const script = [preamble, last].join('\n');
    const env = { CLAUDECODE: '1', GIT_EDITOR: 'true', ...settings.env };
    const prefix = settings.env?.CLAUDE_CODE_SHELL_PREFIX;
    const result = await hands.run('bash', ['-c', prefix ? `${prefix} ${shellQuote(script)}` : script], {
      cwd,
      env,
    });
    if (result.status === 0) this.cwd = (await hands.readAll(folderFile)).trim() || cwd;
    return result;
  }

  private async writeFile(input: Input): Promise<Result> {
    const { file_path: path, old_string: from, new_string: to } = input;
    let { content } = input;
    if (from !== undefined) {
      const pieces = (await this.hands.run('cat', [path!])).stdout.split(from);
      if (pieces.length !== 2)
        return { status: 1, stdout: '', stderr: 'The text to replace is not there once.' };
      content = pieces.join(to);
    }
    return this.hands.run('sh', ['-c', 'mkdir -p "${0%/*}" && cat > "$0"', path!], { input: content });
  }
}
