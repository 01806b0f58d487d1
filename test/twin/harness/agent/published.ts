// Takes a workflow's steps with the published Claude Code, which a scripted model tells what to do.
import { connect } from 'node:net';
import { join } from 'node:path';
import { projectRoot } from '../../../support/machine';
import { startScriptedModel } from '../../../support/scripted-model';
import { type Part, stepsOf } from '../workflow';
import { type Agent, folderOf, inputOf, START_DRAFT, type StepResult, withoutNotes } from './agent';

const MODEL_PORT = 7100;

export const publishedClaudeCode: Part = {
  mounts: { '/opt/agents/node_modules': join(projectRoot, 'test/support/tools/node_modules') },
};

/** The ids of the calls that Claude Code's own record marks as failed. */
function failedCalls(record: string): string[] {
  return record
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .flatMap((line) => JSON.parse(line).message?.content ?? [])
    .filter((block) => block.is_error)
    .map((block) => block.tool_use_id);
}

const advisedPath = (told = ''): string | undefined => /Give Edit its real path, (\S+)\./.exec(told)?.[1];

export const publishedAgent: Agent = async (machine, workflow, observer, inDraft) => {
  // Claude Code edits only a file that it has read.
  const calls = stepsOf(workflow).flatMap((step, index) => {
    const input = inputOf(step);
    const call = { tool: step.tool, input, index, isStep: true };
    const read = { tool: 'Read', input: { file_path: input.file_path }, index, isStep: false };
    return step.tool === 'Edit' ? [read, call] : [call];
  });
  const model = await startScriptedModel(
    calls
      .map((call, at) => ({
        ...call,
        async before(told: string[]) {
          // As a model would, it takes the path that the answer to its read advises.
          if (call.tool === 'Edit') call.input.file_path = advisedPath(told[at - 1]) ?? call.input.file_path;
          if (at === 0) await observer.started();
          observer.stepping(call.index);
        },
      }))
      .concat({ end: 'Done.', before: () => observer.stepping(stepsOf(workflow).length) }),
  );
  try {
    await machine.listen({ host: '127.0.0.1', port: MODEL_PORT }, (socket) => {
      const upstream = connect(model.port, '127.0.0.1').on('error', () => socket.destroy());
      socket.pipe(upstream).pipe(socket);
    });
    const claude = [
      '/opt/agents/node_modules/.bin/claude',
      '-p',
      'Do the task',
      '--permission-mode',
      'default',
    ];
    const options = ['--output-format', 'stream-json', '--verbose', '--allowedTools', 'Bash,Read,Write,Edit'];
    const [program, ...args] = [
      ...(workflow.launcher ?? []),
      ...(inDraft ? START_DRAFT : []),
      ...claude,
      ...options,
    ];
    const env = {
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${MODEL_PORT}`,
      ANTHROPIC_API_KEY: 'made-up-key',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    };
    const { stdout, stderr } = await machine.run(program!, args, { cwd: folderOf(workflow), env });
    observer.finished();

    const failed = failedCalls(stdout);
    return calls.flatMap(({ isStep }, at): StepResult[] => {
      const told: string | undefined = model.told[at];
      if (!isStep) return [];
      if (told === undefined)
        return [{ status: 126, output: '', told: `The agent stopped early. ${stderr}` }];
      const status = failed.includes(`step_${at}`) ? Number(/Exit code (\d+)/.exec(told)?.[1] ?? 1) : 0;
      const output = told.replace(/<system-reminder>[^]*?<\/system-reminder>/g, '');
      const wasAdvised = advisedPath(model.told[at - 1]) !== undefined;
      // What the person is told as the agent exits goes with the last step.
      const atExit = inDraft && at === calls.length - 1 ? `\n${stderr}` : '';
      return [{ status, output: withoutNotes(output).trim(), told: told + atExit, wasAdvised }];
    });
  } finally {
    model.close();
  }
};
