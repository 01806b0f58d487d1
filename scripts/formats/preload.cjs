// Loaded into every Airlock process that makes or opens a sample.
const fs = require('node:fs');
const os = require('node:os');

// A sample names nobody.
const user = { ...os.userInfo(), username: 'dev' };
os.userInfo = () => user;

// Much of what is stored expires, so a sample is opened on the day that it was made.
const shift = Number(process.env.SAMPLE_CLOCK_SHIFT);
const now = Date.now;
Date.now = () => now() + shift;
globalThis.Date = new Proxy(Date, {
  construct: (real, args) => new real(...(args.length > 0 ? args : [Date.now()])),
});

// A journal is left only by a crash, here just after a change set was committed.
const { renameSync } = fs;
fs.renameSync = (from, to) => {
  renameSync(from, to);
  if (process.env.SAMPLE_CRASH && /landed.*record\.json$/.test(to)) process.kill(process.pid, 'SIGKILL');
};
