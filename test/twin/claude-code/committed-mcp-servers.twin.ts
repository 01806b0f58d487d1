import { prints, twin } from '..';

twin('write nothing of this machine into a committed .mcp.json', {
  files: { '.mcp.json': '{ "mcpServers": { "stock": { "command": "node", "args": ["stock.js"] } } }\n' },
  initOptions: ['--wrap-mcp'],
  steps: [prints('cat README.md', '# Shop')],
  afterwards: ['! git grep -e /home/ -e /opt/ -e /usr/'],
});
