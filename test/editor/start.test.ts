import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { needs, projectRoot, requires } from '../support/machine';
import { useWorld } from '../support/world';
import { browserNeeds, openBrowser } from './support/launch';
import { expectText, workbenchOf } from './support/workbench';

/** `npm start` builds, so it runs in a copy of the project, where it disturbs no other test. */
function copyProject(world, { withCodeServer }) {
  const copy = join(world.base, 'clone');
  const linked = ['node_modules', ...(withCodeServer ? ['.cache'] : [])];
  for (const name of readdirSync(projectRoot))
    if (!['node_modules', '.cache', '.git', 'dist', 'test'].includes(name))
      cpSync(join(projectRoot, name), join(copy, name), { recursive: true });
  for (const name of linked) symlinkSync(join(projectRoot, name), join(copy, name));
  return copy;
}

function startEnv(world) {
  const TMPDIR = join(world.base, 'tmp');
  mkdirSync(TMPDIR);
  return { TMPDIR, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, npm_config_update_notifier: 'false' };
}

/** The arguments with which bubblewrap shows this machine as it is, but for bubblewrap itself. */
function withoutBubblewrap(world) {
  const [shown, real] = ['bin', 'real-bin'].map((name) => join(world.base, name));
  for (const folder of [shown, real]) mkdirSync(folder);
  for (const entry of readdirSync('/usr/bin', { withFileTypes: true })) {
    const target = entry.isSymbolicLink()
      ? readlinkSync(join('/usr/bin', entry.name))
      : join(real, entry.name);
    if (entry.name !== 'bwrap') symlinkSync(target, join(shown, entry.name));
  }
  return ['--dev-bind', '/', '/', '--bind', '/usr/bin', real, '--bind', shown, '/usr/bin'];
}

const samplesIn = ({ TMPDIR }) => readdirSync(TMPDIR).filter((name) => name.startsWith('airlock-sample'));

// Each test builds and packages the extension first.
describe('npm start', { timeout: 600_000 }, () => {
  // Else it would install packages afresh, through the link, and without a network.
  const installed = join(projectRoot, 'node_modules/.installed-lock');
  const lock = readFileSync(join(projectRoot, 'package-lock.json'), 'utf8');
  requires(
    browserNeeds(),
    needs.bubblewrap(),
    !(existsSync(installed) && readFileSync(installed, 'utf8') === lock) &&
      '`npm test` has not installed the packages',
  );

  test('opens the sample behind a password, where its agent’s draft is reviewed, and leaves nothing behind', async () => {
    const world = useWorld();
    const env = { ...startEnv(world), PATH: process.env.PATH };
    const cwd = copyProject(world, { withCodeServer: true });
    const { child, output, done } = world.start('npm', ['start'], { cwd, env, detached: true });
    const interrupt = () =>
      child.exitCode === null && child.signalCode === null && process.kill(-child.pid, 'SIGINT');
    onTestFinished(() => Promise.all([interrupt(), done]));
    await expect.poll(() => output.stdout + output.stderr, { timeout: 180_000 }).toContain('Password: ');
    const [, url, password] = /Open: +(\S+)\nPassword: (\w+)/.exec(output.stdout);
    expect((await fetch(url, { redirect: 'manual' })).status).not.toBe(200);

    const { browser, page } = await openBrowser(world.env);
    onTestFinished(() => browser.close());
    // The manual's picture has the account and a comment together.
    await page.setViewportSize({ width: 1280, height: 900 });
    await page.goto(url, { timeout: 120_000 });
    await page.locator('input[type=password]').fill(password);
    await page.keyboard.press('Enter');
    const ui = workbenchOf(page);
    // Unlike the other tests' windows, this one also runs git and the language server for JavaScript.
    page.setDefaultTimeout(90_000);
    onTestFinished(() => ui.screenshot('sample-at-its-end'));
    // Nothing has been clicked yet.
    await page.getByText('A draft: nothing has landed yet').first().waitFor({ timeout: 240_000 });
    await expectText(ui.threads).toContain('1 command ran after the last edit, and passed');
    await expectText(page.locator('.editor-actions')).toMatch(/Send Back[^]*Approve/);
    await expectText(ui.view('Reviews')).toContain('cart.test.js');
    await ui.screenshot('sample');
    await ui.comment(ui.line('item.quantity', ui.proposal), 'With no quantity, count it once.');
    await page.mouse.move(0, 0);
    await ui.screenshot('draft');
    await ui.tabAction('Send Back to the Agent');
    await ui.clickRow('Reviews', 'Round 2');
    await expectText(ui.proposal).toMatch(/count\s+it\s+once/);
    await ui.rowAction('Reviews', 'The cart ignores', 'Approve');
    await expect.poll(() => output.stdout).toContain('The agent has finished.');
    await expectText(ui.editor).toMatch(/item\.quantity[^]*TAX_RATE/);
    expect(output.stdout).toMatch(/Reading \.env.*\n +Denied/);

    interrupt();
    await done;
    expect(samplesIn(env)).toEqual([]);
    expect([world.exists('~/.claude'), readdirSync(world.airlockHome)]).toEqual([false, []]);
  });

  test('with no editor and no bubblewrap, says so, and brings each edit to the terminal', async () => {
    const world = useWorld();
    const env = startEnv(world);
    const cwd = copyProject(world, { withCodeServer: false });
    const { child, output, done } = world.start(
      'bwrap',
      [...withoutBubblewrap(world), 'script', '-qec', 'npm start', '/dev/null'],
      {
        cwd,
        env,
        input: null,
      },
    );
    let answered = 0;
    child.stdout.on('data', () => {
      for (; answered < output.stdout.split('[a]pprove').length - 1; answered++) child.stdin.write('a\n');
    });
    await expect.poll(() => output.stdout).toMatch(/needs bubblewrap[^]*(\[y\/N\]|Going on without)/);
    if (output.stdout.includes('[y/N]')) child.stdin.write('n\n');
    const { status, stdout } = await done;
    // Two edits, two commands, and the files that one of those changed.
    expect(answered).toBe(5);
    expect(stdout.match(/ {2}Done\./g)).toHaveLength(5);
    expect(stdout).toMatch(/Going on without a sandbox[^]*A draft needs the full sandbox/);
    expect([status, samplesIn(env)]).toEqual([0, []]);
  });

  test('with a folder, sets that folder up, and installs the extension in the desktop editor', async () => {
    const world = useWorld({
      '~/.claude/settings.json': '{}',
      '~/bin/code': '#!/bin/sh\necho "$@" >> ~/code.log\n',
    });
    chmodSync(world.path('~/bin/code'), 0o755);
    const clone = copyProject(world, { withCodeServer: false });
    const env = startEnv(world);
    const { status, stderr } = await world.start('npm', ['--prefix', clone, 'start', '--', 'work'], {
      cwd: world.base,
      env: { ...env, PATH: `${world.path('~/bin')}:${env.PATH}`, DISPLAY: ':none' },
    }).done;

    expect(status, stderr).toBe(0);
    expect(world.exists('.airlock/policy.yaml')).toBe(true);
    expect(world.read('~/.claude/settings.json')).toContain('PreToolUse');
    expect(world.read('~/code.log')).toBe(
      `--install-extension ${clone}/dist/airlock.vsix --force\n${world.workspace}\n`,
    );
  });
});
