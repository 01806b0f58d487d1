import { prints, run, twin } from '..';

twin("keep the user's own rule against `cd`, and run other commands", {
  realAgent: true,
  files: {
    '~/.claude/settings.json': '{ "permissions": { "deny": ["Bash(cd *)"] } }',
    'docs/hours.md': 'Nine to five.\n',
  },
  steps: [prints('cat README.md', '# Shop'), run('cd docs', { status: 1 })],
});
