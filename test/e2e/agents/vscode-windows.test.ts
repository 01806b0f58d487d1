import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { sendHook, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';

runInThisProcess();

const STORAGE = '~/.config/Code/User/workspaceStorage/0123';
const SECRET = 'decoy-value';

let uses = 0;

/** A governed workspace, and beside it a folder with no policy that comes first in the window. */
async function useWindow() {
  const world = await useGovernedWorld({ '.env': SECRET, 'a.txt': 'plain', '../first/.git/HEAD': '' });
  const first = world.path('../first');
  const call = (tool_name, tool_input, more = {}) =>
    sendHook(world, {
      hook_event_name: 'PreToolUse',
      timestamp: new Date().toISOString(),
      session_id: 'chat',
      cwd: first,
      tool_name,
      tool_input,
      tool_use_id: `use-${uses++}`,
      ...more,
    });
  /** What the model learns, where VS Code runs whatever is not denied. */
  async function run(command, more?) {
    const { decision, told, input } = await call('run_in_terminal', { command }, more);
    if (decision === 'deny') return told;
    const { stdout, stderr } = await world.start('bash', ['-c', input?.command ?? command], { cwd: first })
      .done;
    return stdout + stderr;
  }
  return { world, first, call, run };
}

describe("VS Code's agent, in a window whose first folder has no policy,", () => {
  requires(needs.bubblewrap());

  test('is governed where a command begins by going to a governed folder', async () => {
    const { world, run } = await useWindow();
    expect(await run('cd ../work && cat .env')).not.toContain(SECRET);
    expect(await run('cd "../work"; cat a.txt')).toBe('plain');
    expect(await run('cd work && cat .env', { cwd: world.base, session_id: 'above' })).not.toContain(SECRET);
  });

  test("is governed by the other folders that Airlock's extension reports, and only in that window", async () => {
    const { world, first, call, run } = await useWindow();
    const editor = await world.connect();
    await editor.request('client/attach', { folders: [world.workspace], reviewer: false });
    expect(await call('run_in_terminal', { command: 'ls' })).toEqual({});
    await editor.request('client/attach', { folders: [first, world.workspace], reviewer: false });
    expect(await run('cat ../work/.e*')).toContain(`Begin it with \`cd ${world.workspace} &&\``);
    expect(await call('run_task', {})).toMatchObject({ decision: 'deny' });
    editor.close();
  });

  test("is governed by those in VS Code's own record of the window", async () => {
    const { world, run } = await useWindow();
    world.write({
      '../both.code-workspace': '{ "folders": [{ "path": "first" }, { "path": "work" },] } // mine',
      [`${STORAGE}/workspace.json`]: JSON.stringify({
        workspace: pathToFileURL(world.path('../both.code-workspace')),
      }),
    });
    const transcript_path = world.path(`${STORAGE}/GitHub.copilot-chat/transcripts/chat.jsonl`);
    expect(await run('cat ../work/.e*', { transcript_path })).toContain('governs this window');
  });
});
