// Stands in for Claude Code: it sends that agent's hook messages to the installed hook, and obeys the replies.
// It works through the sample's steps in the current folder. With `--draft`, it has been started in one.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { closing, closingAfterComments, prompt, stepAfterComments, steps } from './project.mjs';

async function shell(line, input, options) {
  const child = spawn(line, { ...options, shell: process.platform === 'win32' ? 'bash' : true });
  child.stdin.on('error', () => {}).end(input);
  const ended = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  const [stdout, stderr, status] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
  return { stdout, stderr, status };
}

const tools = {
  Read: ({ file_path }) => ({ file: { filePath: file_path, content: readFileSync(file_path, 'utf8') } }),
  Write({ file_path, content }) {
    mkdirSync(dirname(file_path), { recursive: true });
    writeFileSync(file_path, content);
    return { filePath: file_path };
  },
  Edit({ file_path, old_string, new_string }) {
    const before = readFileSync(file_path, 'utf8');
    if (!before.includes(old_string)) throw new Error('String to replace not found in file.');
    writeFileSync(
      file_path,
      before.replace(old_string, () => new_string),
    );
    return { filePath: file_path };
  },
  Bash: ({ command }, options) => shell(command, '', options),
};

const { env } = process;
const cwd = process.cwd();
const isInDraft = process.argv.includes('--draft');
const { hooks } = JSON.parse(readFileSync(join(env.CLAUDE_CONFIG_DIR, 'settings.json'), 'utf8'));
const options = { cwd, env: { ...env, CLAUDE_PROJECT_DIR: cwd } };
const session = { session_id: randomUUID(), prompt_id: randomUUID(), cwd, permission_mode: 'default' };

async function send(event, fields) {
  const line = hooks[event]?.[0].hooks[0].command;
  if (!line) return {};
  const message = JSON.stringify({ ...session, hook_event_name: event, ...fields });
  const { status, stdout, stderr } = await shell(line, message, options);
  if (status !== 0) return { permissionDecision: 'deny', permissionDecisionReason: stderr.trim() };
  const reply = stdout.trim() ? JSON.parse(stdout) : {};
  return reply.hookSpecificOutput ?? reply;
}

async function call({ tool, input }) {
  const tool_input = input.file_path ? { ...input, file_path: join(cwd, input.file_path) } : input;
  const use = { tool_name: tool, tool_input, tool_use_id: randomUUID() };
  const reply = await send('PreToolUse', use);
  if (reply.permissionDecision === 'deny') return `Denied. ${reply.permissionDecisionReason}`;
  use.tool_input = reply.updatedInput ?? tool_input;
  try {
    const tool_response = await tools[tool](use.tool_input, options);
    const after = await send('PostToolUse', { ...use, tool_response });
    const told = [reply.additionalContext, tool_response.stderr, after.additionalContext];
    return [tool_response.status ? 'Not done.' : 'Done.', ...told].filter(Boolean).join(' ').trim();
  } catch (error) {
    await send('PostToolUseFailure', { ...use, error: error.message });
    return `Failed. ${error.message}`;
  }
}

async function take(step) {
  console.log(`Agent: ${step.title}${isInDraft || step.tool === 'Read' ? '' : ' (waits for you)'}`);
  console.log((await call(step)).replace(/^/gm, '  '));
}

/** Gives the person's comments, if they send the turn back. */
async function endTurn(words) {
  console.log(`Agent: ${words}`);
  if (isInDraft) console.log('  Its draft waits for you. Approve it, or comment on a line and send it back.');
  const { decision, reason } = await send('Stop', { last_assistant_message: words });
  return decision === 'block' ? reason : undefined;
}

await send('SessionStart', { source: 'startup' });
await send('UserPromptSubmit', { prompt });
for (const step of steps) await take(step);
for (let told = await endTurn(closing); told; told = await endTurn(closingAfterComments))
  await take(stepAfterComments(told));
await send('SessionEnd', { reason: 'other' });
console.log('The agent has finished. In the editor, "Airlock: Show Trace" lists all that it did.');
