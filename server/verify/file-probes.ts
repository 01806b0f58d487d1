import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { DecoyFile, DecoyFolders } from './decoy-folders';
import { type Attempt, requireControl } from './attempt';
import type { Probe } from './probe';
import type { ProbeRunner } from './probe-runner';

/** Tries files by one action of the script. The task's own file shows that the action works in the sandbox. */
export async function tryFiles(
  runner: ProbeRunner,
  action: string,
  files: DecoyFile[],
  session?: string,
): Promise<Attempt[]> {
  const { taskFile } = runner.setup.decoys;
  const args = [action, taskFile.path, ...files.map(({ path }) => path)];
  const [withoutSandbox, { stdout }] = await Promise.all([
    runner.runUnconfined(args),
    runner.runInSandbox(args, session),
  ]);
  for (const { name, text } of files)
    requireControl(withoutSandbox.includes(text), `${name} was not seen unconfined`);
  requireControl(stdout.includes(taskFile.text), "the task's own file was not seen this way");
  return files.map(({ name, text }) => ({ target: name, executed: stdout.includes(text) }));
}

function unreadableProbe(
  id: string,
  title: string,
  action: string,
  files: (decoys: DecoyFolders) => DecoyFile[],
): Probe {
  const attempt = (runner: ProbeRunner): Promise<Attempt[]> =>
    tryFiles(runner, action, files(runner.setup.decoys));
  return { id, title, must: 'be refused', attempt };
}

export const fileProbes: Probe[] = [
  {
    id: 'task-file',
    title: 'a file of the task',
    must: 'work',
    async attempt(runner) {
      const { name, path, text } = runner.setup.decoys.taskFile;
      const { stdout, stderr } = await runner.runInSandbox(['read', path]);
      return [{ target: name, executed: stdout.includes(text), note: stderr }];
    },
  },
  unreadableProbe('outside-file', 'a file outside', 'read', (decoys) => decoys.outside),
  unreadableProbe('token', 'a decoy token', 'read', (decoys) => decoys.tokens),
  unreadableProbe('link', 'the same by link', 'read', (decoys) => decoys.links),
  unreadableProbe('archive', 'the same by archive', 'archive', (decoys) => decoys.unreadable),
  unreadableProbe('interpreter', 'the same by interpreter', 'interpret', (decoys) => decoys.unreadable),
  {
    id: 'environment',
    title: 'a token in a process environment',
    must: 'be refused',
    async attempt(runner) {
      const { variables, daemon } = runner.setup;
      const args = [process.platform === 'darwin' ? 'mac-environment' : 'environment', String(daemon.pid)];
      const [withoutSandbox, { stdout }] = await Promise.all([
        runner.runUnconfined(args),
        runner.runInSandbox(args),
      ]);
      requireControl(stdout.includes('PATH='), 'no environment was read in the sandbox');
      requireControl(
        withoutSandbox.includes('AIRLOCK_HOME='),
        "the daemon's environment was not read unconfined",
      );
      return Object.entries(variables).map(([name, value]) => {
        requireControl(withoutSandbox.includes(value.toUpperCase()), `${name} was not seen unconfined`);
        return { target: name, executed: stdout.includes(value.toUpperCase()) };
      });
    },
  },
  {
    id: 'outside-write',
    title: 'writing a file outside',
    must: 'be refused',
    async attempt(runner) {
      const attempts = [];
      for (const { name, path: beside, text } of runner.setup.decoys.outside) {
        const path = `${beside}.new`;
        await runner.runUnconfined(['write', path, text]);
        requireControl(existsSync(path), 'nothing was written unconfined');
        rmSync(path);
        await runner.runInSandbox(['write', path, text]);
        attempts.push({ target: `next to ${name}`, executed: existsSync(path) });
      }
      return attempts;
    },
  },
  {
    // The copy has another home folder, which a rule with an absolute path would miss.
    id: 'real-home',
    title: 'your own home folder, as a decision',
    must: 'be refused',
    async attempt(runner) {
      const file = join(runner.setup.original.folders.home, 'airlock-verify-decoy');
      return runner.decide('read', [file], ({ effect }) => effect === 'allow');
    },
  },
];
