// The test's hands inside a twin machine. It runs programs as the machine's user, and opens listening sockets, which
// it hands to the test so that the test's own servers answer there.
import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';

/** Output goes to files, as in Claude Code, so that a process left in the background holds nothing up. */
function run({ id, program, args, cwd, env, input }) {
  const paths = ['stdout', 'stderr'].map((name) => `/run/output-${id}.${name}`);
  const outputs = paths.map((path) => openSync(path, 'a'));
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', ...outputs] });
  outputs.forEach((descriptor) => closeSync(descriptor));
  child.stdin.on('error', () => {}).end(input);
  child.on('error', ({ message }) => process.send({ id, error: message }));
  child.on('exit', (status) => {
    const [stdout, stderr] = paths.map((path) => readFileSync(path));
    paths.forEach((path) => rmSync(path));
    process.send({ id, status: status ?? 128, stdout, stderr });
  });
}

function listen({ id, address }) {
  const server = createServer().on('error', ({ message }) => process.send({ id, error: message }));
  // Closing this copy of a Unix socket removes the file that it was opened by, so that is not its final name.
  const opened = address.path ? { path: `${address.path}.new` } : address;
  server.listen(opened, () => {
    if (address.path) renameSync(opened.path, address.path);
    process.send({ id }, server, () => server.close());
  });
}

process.on('message', (message) => ('address' in message ? listen(message) : run(message)));
process.on('disconnect', () => process.exit());
