import { prints, twin } from '..';

twin('wrap the servers of a committed .mcp.json, and write nothing of this machine there', {
  files: { '.mcp.json': '{ "mcpServers": { "stock": { "command": "node", "args": ["stock.js"] } } }\n' },
  initOptions: ['--wrap-mcp'],
  unstable: ['.mcp.json'],
  steps: [prints('cat README.md', '# Shop')],
  afterwards: ['! git grep -e /home/ -e /opt/ -e /usr/'],
});
