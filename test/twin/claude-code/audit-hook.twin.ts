import { twin } from '..';

const audit = [
  { matcher: 'Bash', hooks: [{ type: 'command', command: 'jq -r .tool_input.command >> ~/audit.log' }] },
];

twin("show the user's audit hook the commands that the model wrote", {
  realAgent: true,
  files: { '~/.claude/settings.json': JSON.stringify({ hooks: { PostToolUse: audit } }) },
  steps: ['git status', 'ls -a'],
  inDraft: { differs: /cat ~\/audit\.log/, says: /A hook wrote in your home folder.*audit\.log/ },
  afterwards: ['cat ~/audit.log'],
});
