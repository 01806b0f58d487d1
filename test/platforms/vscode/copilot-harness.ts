import { join } from 'node:path';
import { codeServerRelease } from '../../../scripts/lib/vscode-tools.mjs';
import { chatCompletions } from '../../support/agents/chat-model';
import { toolsFor } from '../../support/agents/copilot';
import { byName, type Driver, translate } from '../../support/agents/driver';
import { needs } from '../../support/machine';
import { startModel } from '../../support/scripted-model';

const release = codeServerRelease('newest');
const packages = join(release.vscode, 'node_modules', '@github');
const system = `${process.platform}-${process.arch}`;

/** Starts the SDK and the runtime that VS Code bundles, with the variables that it gives them. */
async function startClient(world) {
  const { CopilotClient, RuntimeConnection } = await import(
    join(packages, 'copilot-sdk', 'dist', 'index.js')
  );
  const path = join(packages, `copilot-sdk-${system}`, 'prebuilds', system, 'copilot-runtime');
  const own = { AI_AGENT: 'github_copilot_vscode_agent', USE_BUILTIN_RIPGREP: 'false' };
  const env = { ...world.env, ...own, COPILOT_OFFLINE: 'true', TMPDIR: world.base };
  const client = new CopilotClient({
    useLoggedInUser: false,
    connection: RuntimeConnection.forStdio({ path }),
    env,
  });
  await client.start();
  return client;
}

/** `lent` has a function for each tool that stands for one of the editor's. `shown` is what the chat would be sent. */
async function run(world, steps, { permissive = false, modelName = 'scripted', lent = {} } = {}) {
  const { calls, perStep } = translate(steps, toolsFor(world));
  const offered = new Set();
  const read = (body) => {
    for (const tool of body.tools ?? []) offered.add((tool.function ?? tool.custom).name);
    return chatCompletions.read(body);
  };
  const model = await startModel({ ...chatCompletions, read }, calls);
  const client = await startClient(world);
  try {
    const { servers } = JSON.parse(world.read('.vscode/mcp.json'));
    const session = await client.createSession({
      clientName: 'vscode-agent-host',
      enableFileHooks: true,
      enableConfigDiscovery: true,
      enableSkills: true,
      streaming: true,
      largeOutput: { maxSizeBytes: 8192 },
      workingDirectory: world.workspace,
      model: modelName,
      provider: { type: 'openai', baseUrl: `${model.url}/v1`, apiKey: 'made-up-key' },
      mcpServers: servers,
      tools: Object.entries(lent).map(([name, handler]) => ({
        name,
        description: name,
        parameters: { type: 'object' },
        handler,
      })),
      // VS Code lets reads pass. Where it would put a second question to the person, the call fails here.
      onPermissionRequest: ({ kind }) => ({
        kind: permissive || kind === 'read' ? 'approve-once' : 'reject',
      }),
      onUserInputRequest: () => ({ answer: '' }),
      onExitPlanModeRequest: () => ({ approved: false }),
    });
    const shown = [];
    session.on('tool.execution_start', ({ data }) => shown.push(data.arguments));
    await session.sendAndWait({ prompt: 'Do the task' }, 500_000);
    return { shown, offered: [...offered], told: perStep(model.told) };
  } finally {
    await client.stop();
    model.close();
  }
}

/** Drives the Copilot harness through its SDK, as VS Code's agent host does. In the editor it needs a sign-in. */
export const harness: Driver = {
  name: 'vscode',
  settings: '~/.copilot/hooks/airlock.json',
  lacks: ['fetch'],
  needs: () => needs.offline() || needs.file(release.marker),
  prepare: (world, ...servers) =>
    world.write({ '.vscode/mcp.json': JSON.stringify({ servers: byName(servers, { tools: ['*'] }) }) }),
  run,
};
