// A user's own hook, for any agent. It replaces words in a call's arguments as $HOME/rewrites.json says, and
// answers late, or at once where the call holds the word FIRST.
const { appendFileSync, readFileSync } = require('node:fs');

const sent = JSON.parse(readFileSync(0, 'utf8'));
const { replace, decision } = JSON.parse(readFileSync(`${process.env.HOME}/rewrites.json`, 'utf8'));
const before = JSON.stringify(sent.tool_input ?? sent.toolArgs);
const after = replace.reduce((text, [from, to]) => text.replace(new RegExp(from), to), before);
appendFileSync(`${process.env.HOME}/other-hook.log`, `${before}\n`);

function reply(input) {
  if (sent.toolArgs) return { permissionDecision: decision, modifiedArgs: input };
  const hookEventName = sent.hook_event_name;
  if (hookEventName === 'BeforeTool') return { hookSpecificOutput: { hookEventName, tool_input: input } };
  return { hookSpecificOutput: { hookEventName, permissionDecision: decision, updatedInput: input } };
}
if (before.includes('BLOCKED')) {
  console.error('The other hook says no.');
  process.exit(2);
}
if (after !== before)
  setTimeout(() => console.log(JSON.stringify(reply(JSON.parse(after)))), before.includes('FIRST') ? 0 : 700);
