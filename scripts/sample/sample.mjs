// Opens the sample project where it can be reviewed, runs the scripted agent, and removes everything afterwards.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createProfile, findCodeServer, findDesktop, runEditor, startCodeServer } from '../lib/editors.mjs';
import { attempt, root, which } from '../lib/shell.mjs';
import { installCodeServer } from '../lib/test-tools.mjs';
import { files, firstFile } from './project.mjs';

export const airlock = join(root, 'dist', 'airlock.js');
const settings = { 'security.workspace.trust.enabled': false, 'files.autoSave': 'off' };

function createSample() {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'airlock-sample-')));
  const [cwd, home] = [join(base, 'corner-shop'), join(base, 'home')];
  mkdirSync(home);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const own = {
    AIRLOCK_HOME: join(base, 'airlock'),
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    // With this, the extension opens the first review by itself.
    AIRLOCK_SAMPLE_WINDOW: '1',
  };
  // Without the variables that would point a program back at the person's own folders or editor.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(XDG_|VSCODE_|GIT_|HASHED_PASSWORD$)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), ...own, HOME: home, USERPROFILE: home };
  return { base, cwd, env, own };
}

/** Sets the project up, and says whether this machine can hold a draft. */
function prepare({ cwd, env }) {
  const run = (program, ...args) => execFileSync(program, args, { cwd, env, stdio: 'pipe' });
  const hasGit = which('git');
  if (hasGit) run('git', 'init', '-q');
  const report = run(process.execPath, airlock, 'init', '--yes', '--json', '--agent', 'claude-code');
  if (hasGit) {
    const author = ['-c', 'user.name=Sample', '-c', 'user.email=sample@example.com'];
    run('git', 'add', '-A');
    run('git', ...author, 'commit', '-qm', 'Open the shop');
  }
  return JSON.parse(report).enforcement.level === 'staged';
}

function startAgent({ cwd, env }, canDraft) {
  // In a draft, the agent sees its own folder of settings, and not this clone.
  const folder = join(env.CLAUDE_CONFIG_DIR, 'sample');
  cpSync(join(root, 'scripts', 'sample'), folder, { recursive: true });
  const program = join(folder, 'agent.mjs');
  const args = canDraft
    ? [airlock, 'start', '--agent', 'claude-code', '--', process.execPath, program, '--draft']
    : [program];
  if (!canDraft) console.log('A draft needs the full sandbox, so each edit gets a review of its own.\n');
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'inherit', 'inherit'] });
  const ended = once(child, 'exit');
  return { ended, stop: () => Promise.all([child.kill(), ended]) };
}

// Each way to review gives `ended`, which resolves when the person is done, and `stop`.

function openDesktop(editor, { base, cwd, own }) {
  // A window needs the person's own home folder, for the screen and the keychain.
  const env = { ...process.env, ...own };
  const flags = createProfile(editor, join(base, 'profile'), env, settings);
  runEditor(editor, [...flags, '--new-window', cwd, join(cwd, firstFile)], env);
  console.log(
    'The sample is open in a VS Code window of its own. To end it, close that, then press Ctrl+C here.\n',
  );
  return { ended: new Promise(() => {}), stop() {} };
}

async function openCodeServer(editor, { base, cwd, env }) {
  const password = randomBytes(12).toString('hex');
  const flags = [...createProfile(editor, join(base, 'profile'), env, settings), '--auth', 'password'];
  const server = await startCodeServer(editor, flags, { ...env, PASSWORD: password });
  const payload = JSON.stringify([
    ['openFile', `vscode-remote://${new URL(server.url).host}${join(cwd, firstFile)}`],
  ]);
  console.log(`Open:     ${server.url}?${new URLSearchParams({ folder: cwd, payload })}`);
  console.log(`Password: ${password}\nPress Ctrl+C here to end the sample.\n`);
  return server;
}

function openTerminal({ cwd, env }) {
  if (!process.stdin.isTTY)
    throw new Error('The sample needs VS Code, code-server or a terminal to review in.');
  console.log('No VS Code or code-server was found, so the reviews come to this terminal.\n');
  const child = spawn(process.execPath, [airlock, 'review'], { cwd, env, stdio: 'inherit' });
  return { ended: once(child, 'exit'), stop: () => child.kill(), endsWithAgent: true };
}

function openReviewer(sample) {
  const desktop = findDesktop();
  if (desktop) return openDesktop(desktop, sample);
  if (!findCodeServer()) installCodeServer();
  const codeServer = findCodeServer();
  return codeServer ? openCodeServer(codeServer, sample) : openTerminal(sample);
}

export async function runSample() {
  const sample = createSample();
  const { base, cwd, env } = sample;
  const interrupted = Promise.race(
    ['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => new Promise((resolve) => process.on(name, resolve))),
  );
  let watcher, reviewer, agent;
  try {
    const canDraft = prepare(sample);
    // An attached reviewer keeps the agent waiting, however long the window takes to open.
    watcher = spawn(process.execPath, [airlock, 'review', 'watch'], { cwd, env, stdio: 'ignore' });
    reviewer = await openReviewer(sample);
    agent = startAgent(sample, canDraft);
    await Promise.race([
      interrupted,
      reviewer.ended,
      agent.ended.then(() => reviewer.endsWithAgent || interrupted),
    ]);
  } finally {
    await agent?.stop();
    watcher?.kill();
    await reviewer?.stop();
    attempt(process.execPath, [airlock, 'daemon', 'stop'], { cwd, env, stdio: 'ignore' });
    rmSync(base, { recursive: true, force: true, maxRetries: 5 });
  }
}
