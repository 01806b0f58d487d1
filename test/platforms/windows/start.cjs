// Runs under Wine. Starts the program that a request file describes, as an agent starts a hook: on pipes, with a
// hidden console, and waiting until every pipe has closed. The result goes to a file beside the request.
const { spawn } = require('node:child_process');
const { readFileSync, writeFileSync } = require('node:fs');

const request = process.argv[2];
const { program, args, input, cwd, env, verbatim } = JSON.parse(readFileSync(request, 'utf8'));
Object.assign(process.env, env);
const child = spawn(program, args, { cwd, windowsHide: true, windowsVerbatimArguments: verbatim });
const output = { stdout: '', stderr: '' };
for (const name of ['stdout', 'stderr'])
  child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
child.stdin.on('error', () => {}).end(input);
child.on('error', (error) => (output.stderr += error.message));
child.on('close', (status) => writeFileSync(`${request}.result`, JSON.stringify({ status, ...output })));
