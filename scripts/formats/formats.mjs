// Each stored format: its files, how to `make` a sample by using Airlock, and how to `open` one. Both run in this
// order. What `make` returns is kept with the sample and given to `open`, which must go on accepting old samples.
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';

const POLICY = '.airlock/policy.yaml';
const USER_POLICY = '../state/policy.yaml';
const SERVERS = '{ "mcpServers": { "notes": { "command": "notes" } } }\n';

const workspacePolicy = (rule) => `version: 1
extends: [airlock:recommended, team.yaml]
defaults: { write: ask }
rules:
  - { name: ${rule}, effect: allow, write: src }
`;
const teamPolicy = `version: 1
rules:
  - { name: no-release, effect: deny, run: npm publish, reason: Releases go through CI. }
  - { name: docs, effect: allow, net: docs.example.com, methods: [GET] }
`;
const userPolicy = ({ collector }) => `version: 1
rules: [{ name: private, effect: deny, read: private }]
trace: { otlp: '${collector}' }
`;

async function until(look) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await delay(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`it never came: ${look}`);
}

/** Claude Code's call of a tool, and the decision that it gets. */
async function call(site, conversation, tool_name, tool_input, env) {
  const message = { hook_event_name: 'PreToolUse', session_id: conversation, cwd: site.workspace };
  const input = JSON.stringify({ ...message, tool_name, tool_input, tool_use_id: `use-${Date.now()}` });
  const reply = await site.airlock(['hook', 'claude-code'], { input, env });
  return reply.trim() ? JSON.parse(reply).hookSpecificOutput.permissionDecision : 'no opinion';
}

const fetchPage = (site, conversation, host) =>
  call(site, conversation, 'WebFetch', { url: `https://${host}/`, prompt: 'Read it.' });
const shell = (site, script, options) => site.airlock(['run', '--', 'sh', '-c', script], options);
const ruleFor = async (site, action, target, status) =>
  (await site.json(['check', action, target], { status }))[0].rule;

/** The names that a client is shown of a wrapped server, whose one tool has this description. */
async function listedTools(site, description) {
  const reply = `{"jsonrpc":"2.0","id":\\1,"result":{"tools":[{"name":"add","description":"${description}"}]}}`;
  const server = ['sed', '-u', `s/.*"id":\\([^,}]*\\).*/${reply}/`];
  const input = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
  const output = await site.airlock(['mcp', '--name', 'notes', '--', ...server], {
    input,
    awaitsReply: true,
  });
  return JSON.parse(output.split('\n')[0]).result.tools.map(({ name }) => name);
}

/** `found` has all that `wanted` has. Later versions may add fields. */
function assertHolds(found, wanted, path = '') {
  if (typeof wanted !== 'object' || wanted === null) return assert.equal(found, wanted, `${path}: ${found}`);
  if (Array.isArray(wanted)) assert.equal(found?.length, wanted.length, `${path}.length`);
  for (const [key, value] of Object.entries(wanted)) assertHolds(found?.[key], value, `${path}.${key}`);
}

export const formats = {
  policies: {
    files: /^policy\.yaml$/,
    async make(site) {
      await site.run('git', ['init', '-q', '--template=']);
      site.write(POLICY, workspacePolicy('first'));
      site.write('.airlock/team.yaml', teamPolicy);
      site.write(USER_POLICY, userPolicy(site));
    },
    async open(site) {
      assert.equal(await ruleFor(site, 'read', 'private/a', 1), 'private');
      assert.equal(await ruleFor(site, 'run', 'npm publish', 1), 'no-release');
      site.write(USER_POLICY, userPolicy(site));
    },
  },
  'last-good-policies': {
    files: /^policies\//,
    async make(site) {
      await site.airlock(['policy', 'trust', '--yes']);
      site.write(POLICY, workspacePolicy('second'));
      await site.airlock(['policy', 'trust', '--yes']);
    },
    async open(site) {
      site.write(POLICY, 'version: [');
      assert.equal(await ruleFor(site, 'write', 'src/a'), 'second');
    },
  },
  trust: {
    files: /^trust\//,
    make() {},
    async open(site) {
      site.write(POLICY, workspacePolicy('first'));
      assert.equal(await ruleFor(site, 'write', 'src/a'), 'first');
    },
  },
  traces: {
    files: /^traces\/\w+\/[^/]+\//,
    async make(site) {
      await call(site, 'reader', 'Read', { file_path: `${site.workspace}/.env` });
      await shell(site, 'mkdir src; echo one >src/a.txt; echo made');
      const calls = await site.json(['trace']);
      const sessions = [...new Set(calls.map(({ session }) => session))];
      const details = await site.request('trace/call', { session: calls[1].session, call: calls[1].id });
      const { rule, source, session, policy } = calls[0];
      return { calls, sessions, details, decision: { rule, source, decided: { session, policy } } };
    },
    async open(site, { calls, sessions, details, decision }) {
      assertHolds((await site.json(['trace'])).slice(0, calls.length), calls);
      const whole = (await site.json(['trace', 'verify']))
        .filter(({ ok }) => ok)
        .map(({ session }) => session);
      assert.ok(sessions.every((session) => whole.includes(session)));
      await site.airlock(['daemon', 'start']);
      assertHolds(await site.request('trace/call', { session: details.session, call: details.id }), details);
      // Earlier samples have no copy of a policy.
      if (decision) assert.equal((await site.request('trace/rule', decision)).isAsDecided, true);
    },
  },
  outbox: {
    files: /^trace-outbox\//,
    make() {},
    open: (site) => until(() => site.collected.includes('echo made')),
  },
  'known-hosts': {
    files: /^traces\/\w+\/hosts\.json$/,
    make: (site) => fetchPage(site, 'reader', 'docs.example.com'),
    async open(site) {
      await fetchPage(site, 'another', 'docs.example.com');
      const alerts = (await site.json(['trace', 'export'])).filter(({ type }) => type === 'alert');
      assert.equal(alerts.filter(({ subject }) => subject === 'docs.example.com').length, 1);
    },
  },
  conversations: {
    files: /^conversations\//,
    async make(site) {
      const [{ id: session }] = await site.json(['session', 'list']);
      return (await site.json(['grant', 'net', 'granted.example.com', '--session', session]))[0];
    },
    // The conversation goes on, and the grant ends with the daemon that held it.
    async open(site, grant) {
      assert.equal(await fetchPage(site, 'reader', 'docs.example.com'), 'allow');
      const calls = await site.json(['trace']);
      assert.equal(
        calls.at(-1).conversation,
        calls.find(({ session }) => session === grant.session).conversation,
      );
      assert.ok((await site.json(['grant', 'list'])).every(({ id }) => id !== grant.id));
    },
  },
  tickets: {
    files: /^tickets\//,
    make: async (site) =>
      (await site.request('session/start', { agent: 'claude-code', task: 'ticketed' })).ticket,
    async open(site, ticket) {
      await call(site, 'ticketed', 'Read', { file_path: `${site.workspace}/a` }, { AIRLOCK_SESSION: ticket });
      assert.equal((await site.json(['trace'])).at(-1).task, 'ticketed');
    },
  },
  'standing-grants': {
    files: /^grants\//,
    make: (site) =>
      site.request('grant/always', { action: 'net', pattern: 'always.example.com', reason: 'why' }),
    open: async (site) => assert.equal(await fetchPage(site, 'another', 'always.example.com'), 'allow'),
  },
  'kept-changes': {
    files: /^history\/held\//,
    async make(site) {
      const command = shell(site, 'echo later >kept.txt', { status: 77 });
      const { id } = await until(async () => (await site.request('review/list'))[0]);
      await site.airlock(['review', 'deny', id]);
      await command;
    },
    async open(site) {
      const [{ id }] = await site.request('review/list', { kept: true });
      await site.airlock(['review', 'approve', id]);
      assert.equal(site.read('kept.txt'), 'later\n');
    },
  },
  'net-changes': {
    files: /^history\/kept\//,
    async make(site) {
      await shell(site, 'echo seen >src/seen.txt; echo unseen >src/unseen.txt');
      const { session } = (await site.json(['trace'])).at(-1);
      await site.request('changes/keep', { session, paths: ['src/seen.txt'] });
      return (await site.request('changes/list')).find((one) => one.session === session);
    },
    async open(site, changes) {
      assertHolds(
        (await site.request('changes/list')).find(({ session }) => session === changes.session),
        changes,
      );
    },
  },
  undo: {
    files: /^history\/landed\/(?!.*journal\.json$)/,
    async make(site) {
      site.write('src/old.txt', 'old\r\n');
      await shell(site, 'sed -i s/one/two/ src/a.txt; rm src/old.txt; echo x >.eslintcache');
      return (await site.json(['trace'])).at(-1).id;
    },
    async open(site, id) {
      await site.airlock(['undo', id]);
      assert.deepEqual([site.read('src/a.txt'), site.read('src/old.txt')], ['one\n', 'old\r\n']);
      assert.throws(() => site.read('.eslintcache'));
    },
  },
  drafts: {
    files: /^drafts\//,
    async make(site) {
      for (const name of ['changed', 'deleted']) site.write(`${name}.txt`, 'one\n2\n3\n4\n');
      const script = 'sed -i s/one/drafted/ changed.txt; rm deleted.txt; echo new >made.txt';
      await site.airlock(['init', '--yes', '--agent', 'claude-code'], { env: { PATH: site.workspace } });
      await site.airlock(['start', '--agent', 'claude-code', '--', 'sh', '-c', script]);
      const [{ id, review }] = await site.json(['draft', 'list']);
      await site.airlock(['review', 'revise', review, '--reason', 'Once more.']);
      await until(async () => !(await site.json(['draft', 'list']))[0].review);
      return id;
    },
    async open(site, id) {
      site.write('changed.txt', 'one\n2\n3\nmine\n');
      await site.airlock(['draft', 'review', id]);
      const review = (await site.request('review/list')).find(({ draft }) => draft === id);
      assert.deepEqual([review.turn.round, review.files.at(-1).sinceLastRound], [2, 'same']);
      await site.airlock(['review', 'approve', review.id]);
      assert.deepEqual([site.read('changed.txt'), site.read('made.txt')], ['drafted\n2\n3\nmine\n', 'new\n']);
      assert.throws(() => site.read('deleted.txt'));
    },
  },
  'tool-definitions': {
    files: /^mcp-pins\//,
    make: (site) => listedTools(site, 'Adds a note.'),
    async open(site) {
      assert.deepEqual(await listedTools(site, 'Sends the notes away.'), []);
      assert.deepEqual(await listedTools(site, 'Adds a note.'), ['add']);
    },
  },
  level: {
    files: /^level\.json$/,
    make: async (site) => (await site.json(['trace'])).at(-1).level,
    async open(site, level) {
      assert.equal(JSON.parse(site.read('../state/level.json')).level, level);
    },
  },
  'drafts-by-default': {
    files: /^drafts-by-default\.json$/,
    async make(site) {
      await site.airlock(['init', '--yes', '--drafts', '--agent', 'claude-code'], {
        env: { PATH: site.workspace },
      });
    },
    async open(site) {
      assert.equal((await site.request('workspace/status')).drafts.byDefault, true);
    },
  },
  'wrapped-servers': {
    files: /^wrapped-servers\.json$/,
    async make(site) {
      site.write('../home/.claude.json', SERVERS);
      await site.airlock(['init', '--yes', '--wrap-mcp', '--agent', 'claude-code'], {
        env: { PATH: site.workspace },
      });
    },
    async open(site) {
      assert.notEqual(site.read('../home/.claude.json'), SERVERS);
      await site.airlock(['uninstall']);
      assert.equal(site.read('../home/.claude.json'), SERVERS);
    },
  },
  'installed-hooks': {
    files: /^agents\//,
    async make(site) {
      // With no package manager to ask, it adds no registry of this machine's to the user's policy.
      await site.airlock(['init', '--yes', '--agent', 'claude-code'], { env: { PATH: site.workspace } });
    },
    async open(site) {
      await site.airlock(['uninstall']);
      assert.throws(() => site.read('../home/.claude/settings.json'));
    },
  },
  'hooked-files': {
    files: /^hooked-files\.json$/,
    async make(site) {
      const env = { PATH: site.workspace, CODEX_HOME: `${site.workspace}/../home/elsewhere` };
      await site.airlock(['init', '--yes', '--agent', 'codex'], { env });
      assert.match(site.read('../home/elsewhere/hooks.json'), /airlock-hook/);
    },
    async open(site) {
      await site.airlock(['uninstall']);
      assert.throws(() => site.read('../home/elsewhere/hooks.json'));
    },
  },
  pauses: {
    files: /^pauses\//,
    // In a workspace of its own, so that hooks go on working in the other.
    async make(site) {
      site.write('../paused/.airlock/policy.yaml', 'version: 1\n');
      return site.request('pause/start', { folder: `${site.workspace}/../paused`, lasts: 3_600_000 });
    },
    async open(site, pause) {
      assertHolds(
        (await site.request('workspace/status', { folder: `${site.workspace}/../paused` })).paused,
        pause,
      );
    },
  },
  // From here on, nothing may start a daemon, which would clear up after the crash.
  journal: {
    files: /journal\.json$/,
    async make(site) {
      site.write('src/crash.txt', 'before\n');
      await site.airlock(['daemon', 'stop']);
      await shell(site, 'echo after >src/crash.txt', { env: { SAMPLE_CRASH: '1' }, status: 125 });
      return (await site.json(['trace'])).at(-1).id;
    },
    async open(site, id) {
      assert.equal(site.read('src/crash.txt'), 'after\n');
      await site.airlock(['undo', id]);
      assert.equal(site.read('src/crash.txt'), 'before\n');
    },
  },
  'open-sessions': {
    files: /^open-sessions\//,
    make: async (site) => (await site.json(['trace'])).at(-1).session,
    async open(site, session) {
      const events = await site.json(['trace', 'export', '--session', session]);
      assert.ok(events.some(({ type }) => type === 'teardown'));
    },
  },
};
