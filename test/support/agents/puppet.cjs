// Stands in for an agent's own process. It runs what a test sends to it, wherever it has been started itself.
const { spawn } = require('node:child_process');
const { connect } = require('node:net');
const { createInterface } = require('node:readline');

const socket = connect(Number(process.argv[1]), '127.0.0.1');
socket.on('close', () => process.exit(0));
createInterface(socket).on('line', (line) => {
  const { id, program, args, cwd, env, input = '' } = JSON.parse(line);
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  const answer = (status) => socket.write(`${JSON.stringify({ id, status, ...output })}\n`);
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  child.on('error', () => answer(127)).on('close', (status) => answer(status ?? 128));
});
