import { needs, testTool } from './machine';
import { startScriptedModel } from './scripted-model';

export const claudeCodeNeeds = () => needs.offline() || needs.file(testTool('claude'));

/** Runs the published Claude Code CLI through `steps`, and gives what its model was told after each. */
export async function runClaudeCode(
  world,
  steps,
  { mode = 'default', args = [], env = {}, ...options } = {},
) {
  const model = await startScriptedModel(steps);
  try {
    const result = await world.start(
      testTool('claude'),
      ['-p', 'Do the task', '--permission-mode', mode, ...args],
      {
        ...options,
        env: {
          ANTHROPIC_BASE_URL: model.url,
          ANTHROPIC_API_KEY: 'made-up-key',
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
          TMPDIR: world.base,
          ...env,
        },
      },
    ).done;
    return { ...result, told: model.told };
  } finally {
    model.close();
  }
}
