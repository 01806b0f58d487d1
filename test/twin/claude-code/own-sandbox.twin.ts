import { changes, prints, twin } from '..';

twin("run commands with Claude Code's own sandbox on", {
  realAgent: true,
  files: {
    '~/.claude/settings.json': '{ "sandbox": { "enabled": true, "allowUnsandboxedCommands": false } }',
  },
  steps: [prints('cat README.md', '# Shop'), changes('echo Welcome. >> README.md')],
});
