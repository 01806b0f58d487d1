// Loaded into a real daemon. Acts just after the second rename that puts a landing's new content in place, or as
// it commits one: it dies, or it makes each further rename slow for as long as the fault is set.
const fs = require('node:fs');

const { renameSync } = fs;
const trigger = `${process.env.AIRLOCK_HOME}/fault`;
let renames = 0;

fs.renameSync = (from, to) => {
  renameSync(from, to);
  const fault = fs.existsSync(trigger) && fs.readFileSync(trigger, 'utf8');
  const isMidway = fault && /\.airlock-[^/]*\.new$/.test(from) && ++renames >= 2;
  const isCommitted = /\/landed\/.*\/record\.json$/.test(to);
  if ((fault === 'die midway' && isMidway) || (fault === 'die after' && isCommitted)) {
    fs.rmSync(trigger);
    process.kill(process.pid, 'SIGKILL');
  }
  if (fault === 'dawdle' && isMidway) {
    fs.writeFileSync(`${trigger}.reached`, '');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  }
};
// The daemon starts other Node programs, which must not load this.
process.execArgv = [];
