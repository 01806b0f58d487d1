// These messages have the form of those that VS Code 1.139 sends. test/platforms/vscode runs the real agents.
import { describe, expect, test } from 'vitest';
import { sendLine, startLine, useHookedWorld } from '../../support/agents/hook-lines';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

runInThisProcess();

const USER = '~/.vscode-server/data/User';
const STORAGE = `${USER}/workspaceStorage/1a/GitHub.copilot-chat`;
const TRANSCRIPT = `${STORAGE}/transcripts/chat.jsonl`;
const allowed = { permissionDecision: 'allow' };
const stopped = (text) => ({
  permissionDecision: 'deny',
  permissionDecisionReason: expect.stringMatching(text),
});

let uses = 0;

function localAgent(world) {
  const event = (hook_event_name, line, more) =>
    sendLine(world, 'copilot', line, {
      timestamp: new Date(uses++).toISOString(),
      hook_event_name,
      session_id: 'chat',
      transcript_path: world.path(TRANSCRIPT),
      cwd: world.workspace,
      ...more,
    });
  const send = async (tool_name, tool_input, id = `use${uses}`) =>
    (await event('PreToolUse', 'preToolUse', { tool_name, tool_input, tool_use_id: `${id}__vscode-1` }))
      .hookSpecificOutput;
  return { send, prompt: (prompt) => event('UserPromptSubmit', 'userPromptSubmitted', { prompt }) };
}

/** No reviewer is attached, so a call that asks is denied with other words than any of these expect. */
async function expectAnswers(send, table) {
  for (const [tool, input, expected] of table)
    expect.soft(await send(tool, input), JSON.stringify([tool, input])).toMatchObject(expected);
}

describe("VS Code's Local agent", () => {
  requires(needs.bubblewrap());

  test('has each tool judged as what it does, or denied with advice', async () => {
    const world = await useHookedWorld(
      ['vscode'],
      { 'src/a.ts': '', 'app/b.ts': '', 'app/.env': 'decoy', 'scan.png.key': 'decoy' },
      [
        { name: 'any-tool', effect: 'allow', tool: 'vscode/*' },
        { name: 'no-hosts', effect: 'deny', net: ['example.com', 'api.github.com'] },
        { name: 'no-helpers', effect: 'deny', delegate: ['search', 'explore', 'execution'] },
      ],
    );
    const hidden = { filePath: world.path('scan.png.key') };
    const visible = ['.airlock', 'app/b.ts', 'src'].map(world.path);
    await expectAnswers(localAgent(world).send, [
      ['view_image', hidden, stopped('private-keys')],
      ['copilot_getNotebookSummary', hidden, stopped('private-keys')],
      ['read_notebook_cell_output', hidden, stopped('private-keys')],
      ['get_errors', { filePaths: [world.path('src'), hidden.filePath] }, stopped('private-keys')],
      ['get_errors', {}, { ...allowed, updatedInput: { filePaths: visible } }],
      ['vscode_listCodeUsages', { filePath: 'src/a.ts' }, allowed],
      [
        'vscode_listCodeUsages',
        { filePath: 'src/a.ts', uri: `file://${hidden.filePath}` },
        stopped('private-keys'),
      ],
      ['vscode_renameSymbol', { filePath: 'src/a.ts' }, stopped('grep_search')],
      ['semantic_search', { query: 'keys' }, stopped('grep_search')],
      ['get_changed_files', {}, stopped('git diff')],
      ['create_directory', { dirPath: world.path('new') }, stopped('mkdir')],
      ['open_browser_page', { url: 'https://example.com/' }, stopped('no-hosts')],
      ['navigate_page', { url: `file://${hidden.filePath}` }, stopped('only http')],
      ['click_element', {}, stopped('run_in_terminal')],
      ['run_playwright_code', {}, stopped('outside the sandbox')],
      ['github_text_search', { scope: 'a/b', query: 'c' }, stopped('no-hosts')],
      ...['search', 'explore', 'execution'].map((kind) => [`${kind}_subagent`, {}, stopped('no-helpers')]),
    ]);
  });

  test('keeps house and reads what VS Code saved for it without a question, and reads nothing else there', async () => {
    const files = {
      [`${STORAGE}/chat-session-resources/chat/1/content.txt`]: allowed,
      [`${USER}/caches/copilot-terminal-output/copilot-terminal-output-0a.txt`]: allowed,
      '~/.copilot/skills/one/SKILL.md': allowed,
      [`${STORAGE}/chat-session-resources/other/1/content.txt`]: stopped('Airlock denied'),
      [`${USER}/settings.json`]: stopped('Airlock denied'),
    };
    const world = await useHookedWorld(
      ['vscode'],
      Object.fromEntries(Object.keys(files).map((path) => [path, ''])),
    );
    const link = 'extensions/copilot/assets/prompts/link';
    world.write({ [link]: { link: world.path(`${USER}/settings.json`) } });
    await expectAnswers(localAgent(world).send, [
      ...Object.entries(files).map(([path, answer]) => ['read_file', { filePath: world.path(path) }, answer]),
      ['read_file', { filePath: world.path(link) }, stopped('Airlock denied')],
      ['list_dir', { path: world.path(`${USER}/caches/copilot-terminal-output`) }, stopped('Airlock denied')],
      ...['memory', 'task_complete', 'vscode_askQuestions', 'kill_terminal'].map((tool) => [
        tool,
        {},
        allowed,
      ]),
    ]);
  });

  test('gets its searches answered where files are hidden, and learns nothing of those', async () => {
    const world = await useHookedWorld(
      ['vscode'],
      {
        '.gitignore': 'dist\n',
        'top.md': 'Token (top)\n',
        'src/a.ts': 'token a\n',
        'src/deep/b.ts': 'token b\n',
        'src/settings': { link: '../config' },
        'dist/a.js': 'token built\n',
        'config/.env': 'token decoy\n',
        'hr/pay.csv': 'token decoy\n',
      },
      [{ name: 'hr', effect: 'deny', read: 'hr' }],
    );
    const { send } = localAgent(world);
    const found = async (tool, input) => {
      const { permissionDecisionReason: text } = await send(tool, input);
      const [heading, ...lines] = text.split('\n');
      expect(heading).toMatch(/^Not an error/);
      return lines.filter((line) => !line.startsWith('Airlock:')).toSorted();
    };
    const grep = (more) => found('grep_search', { query: 'token', isRegexp: false, ...more });
    const [a, b, top] = ['src/a.ts:1:token a', 'src/deep/b.ts:1:token b', 'top.md:1:Token (top)'];
    expect(await grep()).toEqual([a, b, top]);
    for (const includePattern of ['src/**', 'src', world.path('src'), '**/src/**', '{src,hr}/**'])
      expect(await grep({ includePattern }), includePattern).toEqual([a, b]);
    for (const includePattern of ['src/*', 'src/a.ts', 'a.ts'])
      expect(await grep({ includePattern }), includePattern).toEqual([a]);
    for (const includePattern of ['**/.env', 'src/settings/**', 'absent/**'])
      expect(await grep({ includePattern }), includePattern).toEqual(['No matches.']);
    expect(await grep({ query: 'n (t' })).toEqual([top]);
    expect(await grep({ query: 'built|decoy', includeIgnoredFiles: true })).toEqual([
      'dist/a.js:1:token built',
    ]);
    expect(await found('file_search', { query: '**/*.{md,csv}' })).toEqual(['top.md']);
    expect(await found('list_dir', { path: world.workspace })).toEqual([
      '.airlock/',
      '.git/',
      '.gitignore',
      'config/',
      'dist/',
      'src/',
      'top.md',
    ]);
    await expectAnswers(send, [
      ['grep_search', { query: 'token', includePattern: 'src/**/*.ts' }, allowed],
      ['grep_search', { query: 'token', includePattern: 'hr/**' }, stopped('rule hr')],
      ['list_dir', { path: world.path('src/deep') }, allowed],
    ]);
  });

  test("has an MCP tool meet its server's rules, whatever the server calls itself", async () => {
    const servers = {
      'io.github.github/github-mcp-server': { url: 'https://example.com/mcp' },
      'Team Tracker (staging)': { command: 'tracker' },
      browser: { command: 'npx', args: ['@playwright/mcp'] },
      db: { command: 'serve' },
    };
    const world = await useHookedWorld(['vscode'], { [`${USER}/mcp.json`]: JSON.stringify({ servers }) }, [
      { name: 'no-merges', effect: 'deny', tool: 'github/merge_*' },
      { name: 'no-pushes', effect: 'deny', tool: 'github-mcp-server/push_files' },
      { name: 'no-closing', effect: 'deny', tool: 'Team*/close' },
      { name: 'no-drops', effect: 'deny', tool: 'db/drop_table' },
      { name: 'looking', effect: 'allow', tool: ['browser/browser_snapshot', 'db/query'] },
    ]);
    const { send } = localAgent(world);
    await expectAnswers(send, [
      ['mcp_io_github_git_merge_pull_request', {}, stopped('no-merges')],
      ['mcp_github_mcp_se_merge_pull_request', {}, stopped('no-merges')],
      ['mcp_io_github_git_push_files', {}, stopped('no-pushes')],
      ['mcp_github_mcp_s2_push_files', {}, stopped('no-pushes')],
      ['mcp_team_tracker__close', {}, stopped('no-closing')],
      ['mcp_playwright_browser_snapshot', {}, allowed],
      ['mcp_postgres_drop_table', {}, stopped('no-drops')],
    ]);
    const reviewer = await useReviewer(world);
    const guessed = send('mcp_postgres_query', {});
    const review = await reviewer.next();
    await reviewer.approve(review);
    expect([review.target, await guessed]).toMatchObject(['postgres/query', allowed]);
  });

  test("has a subagent's calls judged as the subagent's, and its task not taken for the user's prompt", async () => {
    const rule = { name: 'main', effect: 'deny', read: 'a', when: { agents: 'vscode/*' } };
    const world = await useHookedWorld(['vscode'], { a: '' }, [rule]);
    const { send, prompt } = localAgent(world);
    const read = () => send('read_file', { filePath: world.path('a') });
    await send('runSubagent', { prompt: 'Help' }, 'first');
    await prompt('Help');
    expect(await read()).toMatchObject(stopped('rule main'));
    expect(await send('runSubagent', { prompt: 'Plan', agentName: 'Plan' })).toMatchObject(
      stopped('another kind'),
    );
    world.write({ [TRANSCRIPT]: '{"type":"tool.execution_complete","data":{"toolCallId":"first"}}\n' });
    expect(await read()).toMatchObject(allowed);

    await send('runSubagent', { prompt: 'Help' }, 'cancelled');
    await prompt('Never mind');
    expect(await read()).toMatchObject(allowed);
  });
});

test('the Copilot harness is VS Code to the policy, and has its further tools judged', async () => {
  const world = await useHookedWorld(['vscode'], { 'a.txt': 'old\n', '.env': 'decoy', 'b.txt': '' }, [
    { name: 'chat', effect: 'deny', read: 'b.txt', when: { agents: 'vscode' } },
    { name: 'free', effect: 'allow', write: 'a.txt' },
    { name: 'helpers', effect: 'deny', read: 'a.txt', when: { agents: 'vscode/explore' } },
  ]);
  const sender = (sessionId, env) => (toolName, toolArgs) =>
    startLine(
      world,
      'copilot',
      'preToolUse',
      { sessionId, timestamp: uses++, cwd: world.workspace, toolName, toolArgs },
      { env },
    ).reply;
  const [path, hidden, ruled] = ['a.txt', '.env', 'b.txt'].map(world.path);
  const saved = '~/tmp/1798699976781-copilot-tool-output-237-22ab.txt';
  world.write({ [saved]: '' });
  const inVSCode = { AI_AGENT: 'github_copilot_vscode_agent' };
  await expectAnswers(sender('harness', inVSCode), [
    ['view', { path: ruled }, stopped('rule chat')],
    ['view', { path: world.path(saved) }, allowed],
    ['str_replace_editor', { command: 'view', path: hidden }, stopped('env-files')],
    ['str_replace_editor', { command: 'create', path: hidden, file_text: '' }, stopped('Airlock denied')],
    [
      'str_replace_editor',
      { command: 'str_replace', path, old_str: 'old', new_str: 'new' },
      { modifiedArgs: { command: 'str_replace', new_str: 'new\n' } },
    ],
    ['str_replace_editor', { command: 'insert', path }, stopped('Replace a piece')],
    ['local_shell', { command: ['ls'] }, stopped('Use bash')],
    ['runTests', {}, stopped('Use bash')],
    ['rename', {}, stopped('grep')],
    ['problems', { filePaths: [hidden] }, stopped('env-files')],
    ['sql', {}, allowed],
    ['exit_plan_mode', {}, allowed],
  ]);
  // Its runtime does not say that a message is a subagent's, so only the task shows that.
  await sender('harness', inVSCode)('task', { agent_type: 'explore', prompt: 'Look' });
  const begun = { sessionId: 'child', timestamp: uses++, cwd: world.workspace, prompt: 'Look' };
  await startLine(world, 'copilot', 'userPromptSubmitted', begun, { env: inVSCode }).reply;
  expect(await sender('child', inVSCode)('view', { path })).toMatchObject(stopped('rule helpers'));

  // The harness says this after every turn.
  const ending = { sessionId: 'harness', timestamp: uses++, cwd: world.workspace, reason: 'complete' };
  await startLine(world, 'copilot', 'sessionEnd', ending, { env: inVSCode }).reply;
  await sender('harness', inVSCode)('sql', {});
  expect(new Set((await world.airlockJson(['trace'])).map(({ session }) => session)).size).toBe(1);

  await expectAnswers(sender('terminal', {}), [
    ['view', { path: ruled }, allowed],
    ['sql', {}, allowed],
    ['exit_plan_mode', {}, allowed],
  ]);
});

test("set-up finds VS Code's agent in a remote window's server, and what is in its way there", async () => {
  const world = useWorld({
    [`${USER}/globalStorage/github.copilot-chat/x`]: '',
    '~/.vscode-server/data/Machine/settings.json': '{ "chat.useHooks": false }',
  });
  await world.airlock(['init', '--yes']);
  const [{ agents }] = await world.airlockJson(['doctor']);
  expect(world.exists('~/.copilot/hooks/airlock.json')).toBe(true);
  expect(agents.find(({ name }) => name === 'vscode').problems).toMatchObject([
    { fix: expect.stringContaining('Machine') },
  ]);
});
