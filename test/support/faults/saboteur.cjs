// Loaded into a real daemon. Counts its changes to the file system, and brings a fault about just before one of them.
const fs = require('node:fs');

const real = { ...fs };
const CHANGES = [
  'write',
  'writeFile',
  'appendFile',
  'rename',
  'link',
  'symlink',
  'unlink',
  'rm',
  'rmdir',
  'mkdir',
];
const MORE = ['copyFile', 'cp', 'chmod', 'ftruncate', 'fsync', 'fdatasync'];

let plan = null;
let steps = 0;
let striking = false;

const faults = {
  kill: () => process.kill(process.pid, 'SIGKILL'),
  append: ({ path, text }) => real.appendFileSync(path, text),
  fill({ path }) {
    try {
      for (const block = Buffer.alloc(2 ** 20); ;) real.appendFileSync(path, block);
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  },
  tell: () => process.send({ now: true }),
};

function step() {
  if (striking || steps++ !== plan?.at) return;
  striking = true;
  real.writeFileSync(plan.marker, '');
  faults[plan.fault](plan);
  striking = false;
}

function counted(owner, name) {
  const change = owner[name];
  if (!change) return;
  owner[name] = function (...args) {
    step();
    return change.apply(this, args);
  };
}

for (const name of [...CHANGES, ...MORE]) {
  counted(fs, `${name}Sync`);
  counted(fs.promises, name);
}

process.on('message', (next) => {
  process.send({ steps });
  [plan, steps] = [next, 0];
});
// The daemon starts other Node programs, which must not load this.
process.execArgv = [];
