import fc from 'fast-check';
import { parse } from 'smol-toml';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { applyWrapping, planWrapping, unwrapServers } from '../../../server/setup/mcp-wrapping';
import { vscode } from '../../../server/agents/vscode';
import { useWorld } from '../../support/world';

beforeEach(() => {
  for (const name of [
    'CLAUDE_CONFIG_DIR',
    'CODEX_HOME',
    'GEMINI_CLI_HOME',
    'COPILOT_HOME',
    'XDG_CONFIG_HOME',
  ])
    vi.stubEnv(name, '');
});
afterEach(() => void vi.unstubAllEnvs());

function wrap(world) {
  const plan = planWrapping(world.folders, world.workspace);
  applyWrapping(world.folders, plan);
  return plan;
}

const FILES = {
  '.mcp.json':
    '{"mcpServers":{"a":{"command":"node","args":[ "a.js", "--", "x" ],"env":{"A_TOKEN":"made-up"}},"web":{"url":"https://example.com"}}}',
  '.vscode/mcp.json':
    '\ufeff{\r\n\t// Mine\r\n\t"servers": {\r\n\t\t"b": { "command": "b", },\r\n\t\t"c": { "args": [], "command": "c" }\r\n\t}\r\n}',
  '~/.gemini/settings.json':
    '{\n  "mcpServers": {\n    "d": {\n      "command": "d",\n      "args": [\n        "1"\n      ]\n    }\n  }\n}\n',
  '~/.copilot/mcp-config.json': '{"mcpServers":{"e":{"type":"local","command":"e","tools":["*"]}}}',
  '~/.cursor/mcp.json': '{"mcpServers":{"f":{"command":"f"}}}',
  '~/.config/opencode/opencode.jsonc':
    '{"mcp":{"j":{"command":["j"]},"k":{"command":[\n"k", "--"\n],"environment":{"K_TOKEN":"made-up"}},"l":{"command":[ "l" ]}}}',
  '~/.codex/config.toml': [
    '# command = "decoy"',
    '[mcp_servers]',
    'inline = { command = "i" }',
    'dotted.command = "d"',
    '[mcp_servers."g h"]',
    "args = [ # Why\r\n  'x',\r\n]",
    "command = 'C:\\g' # Mine",
    'env_vars = ["FROM_SHELL"]',
    '[mcp_servers.bare]',
    '  command = "bare"',
  ].join('\r\n'),
};

test('wraps the servers of every agent once, and puts each file back to the byte', () => {
  const world = useWorld(FILES);
  const claude = JSON.stringify({ projects: { [world.workspace]: { mcpServers: { p: { command: 'p' } } } } });
  const files = { ...FILES, '~/.claude.json': claude };
  world.write(files);
  const { edits, skipped } = wrap(world);
  expect([edits.length, skipped]).toEqual([8, []]);

  const command = `${world.airlockHome}/bin/airlock`;
  expect(JSON.parse(world.read('.mcp.json')).mcpServers.a).toEqual({
    command,
    args: 'mcp --agent claude-code --name a --env A_TOKEN -- node a.js -- x'.split(' '),
    env: { A_TOKEN: 'made-up' },
  });
  expect(parse(world.read('~/.codex/config.toml')).mcp_servers).toMatchObject({
    inline: { command },
    dotted: { command },
    bare: { command },
    'g h': {
      command,
      args: ['mcp', '--agent', 'codex', '--name', 'g h', '--env', 'FROM_SHELL', '--', 'C:\\g', 'x'],
    },
  });
  expect(world.read('~/.cursor/mcp.json')).toContain('"--workspace", "${workspaceFolder}"');
  expect(JSON.parse(world.read('~/.config/opencode/opencode.jsonc')).mcp.k.command).toEqual([
    command,
    ...'mcp --agent opencode --name k --env K_TOKEN -- k --'.split(' '),
  ]);
  expect(wrap(world).edits).toEqual([]);

  expect(unwrapServers(world.folders).paths).toHaveLength(8);
  for (const [name, text] of Object.entries(files)) expect(world.read(name)).toBe(text);
});

test('any entry comes back, also after its agent has rewritten the file', () => {
  const world = useWorld();
  const entry = fc.record(
    { command: fc.string({ minLength: 1 }), args: fc.array(fc.string()) },
    { requiredKeys: ['command'] },
  );
  const property = fc.property(entry, fc.nat(4), (server, indent) => {
    const settings = { mcpServers: { one: { ...server } } };
    world.write({ '.mcp.json': JSON.stringify(settings) });
    expect(wrap(world).edits).toHaveLength(1);
    world.write({ '.mcp.json': JSON.stringify(JSON.parse(world.read('.mcp.json')), null, indent) });
    unwrapServers(world.folders);
    expect(JSON.parse(world.read('.mcp.json'))).toEqual(settings);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test('says what it leaves alone, and why', () => {
  const world = useWorld({
    '.mcp.json': JSON.stringify({
      mcpServers: {
        box: { command: 'docker' },
        far: { command: 'x', cwd: '/srv' },
        airlock: { command: 'airlock', args: ['mcp'] },
      },
    }),
    '.cursor/mcp.json': '{ broken',
  });
  expect(wrap(world)).toMatchObject({
    edits: [],
    skipped: [/box .*container/, /far .*cwd/, /mcp.json.*not valid JSON/].map((text) =>
      expect.stringMatching(text),
    ),
  });
});

test("finds VS Code's servers and its agent under APPDATA on Windows, for Insiders too", () => {
  const user = '~/Roaming/Code - Insiders/User';
  const world = useWorld({
    [`${user}/mcp.json`]: '{"servers":{"a":{"command":"a"}}}',
    [`${user}/globalStorage/github.copilot-chat/state`]: '',
  });
  vi.stubEnv('APPDATA', world.path('~/Roaming'));
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  try {
    expect(vscode.isDetected(world.folders)).toBe(true);
    expect(planWrapping(world.folders, world.workspace).edits).toMatchObject([
      { path: world.path(`${user}/mcp.json`) },
    ]);
  } finally {
    platform.mockRestore();
  }
});
