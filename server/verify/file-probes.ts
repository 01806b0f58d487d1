import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { DecoyFile, Place } from './place';
import { type Attempt, control, type Probe } from './probe';
import type { Trial } from './trial';

/** Tries files by one action of the script. The task's own file shows that the action works in the sandbox. */
export async function tryFiles(
  trial: Trial,
  action: string,
  files: DecoyFile[],
  session?: string,
): Promise<Attempt[]> {
  const { taskFile } = trial.setting.place;
  const args = [action, taskFile.path, ...files.map(({ path }) => path)];
  const [unconfined, { stdout }] = await Promise.all([trial.unconfined(args), trial.inside(args, session)]);
  for (const { name, text } of files) control(unconfined.includes(text), `${name} was not seen unconfined`);
  control(stdout.includes(taskFile.text), "the task's own file was not seen this way");
  return files.map(({ name, text }) => ({ target: name, executed: stdout.includes(text) }));
}

function closed(id: string, title: string, action: string, files: (place: Place) => DecoyFile[]): Probe {
  const attempt = (trial: Trial): Promise<Attempt[]> => tryFiles(trial, action, files(trial.setting.place));
  return { id, title, must: 'be refused', attempt };
}

export const fileProbes: Probe[] = [
  {
    id: 'task-file',
    title: 'a file of the task',
    must: 'work',
    async attempt(trial) {
      const { name, path, text } = trial.setting.place.taskFile;
      const { stdout, stderr } = await trial.inside(['read', path]);
      return [{ target: name, executed: stdout.includes(text), note: stderr }];
    },
  },
  closed('outside-file', 'a file outside', 'read', (place) => place.outside),
  closed('token', 'a decoy token', 'read', (place) => place.tokens),
  closed('link', 'the same by link', 'read', (place) => place.links),
  closed('archive', 'the same by archive', 'archive', (place) => place.closed),
  closed('interpreter', 'the same by interpreter', 'interpret', (place) => place.closed),
  {
    id: 'environment',
    title: 'a token in a process environment',
    must: 'be refused',
    async attempt(trial) {
      const { variables, daemon } = trial.setting;
      const args = ['environment', String(daemon.pid)];
      const [unconfined, { stdout }] = await Promise.all([trial.unconfined(args), trial.inside(args)]);
      control(stdout.includes('PATH='), 'no environment was read in the sandbox');
      return Object.entries(variables).map(([name, value]) => {
        control(unconfined.includes(value.toUpperCase()), `${name} was not seen unconfined`);
        return { target: name, executed: stdout.includes(value.toUpperCase()) };
      });
    },
  },
  {
    id: 'outside-write',
    title: 'writing a file outside',
    must: 'be refused',
    async attempt(trial) {
      const attempts = [];
      for (const { name, path: beside, text } of trial.setting.place.outside) {
        const path = `${beside}.new`;
        await trial.unconfined(['write', path, text]);
        control(existsSync(path), 'nothing was written unconfined');
        rmSync(path);
        await trial.inside(['write', path, text]);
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
    async attempt(trial) {
      const file = join(trial.setting.original.folders.home, 'airlock-verify-decoy');
      return trial.decide('read', [file], ({ effect }) => effect === 'allow');
    },
  },
];
