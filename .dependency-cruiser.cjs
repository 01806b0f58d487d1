/** What each folder of `server/` may import, beside itself. docs/architecture.md gives the reasons. */
const layers = {
  support: [],
  shell: [],
  policy: ['schema', 'shell', 'protocol'],
  protocol: ['support'],
  client: ['support', 'protocol'],
  workspace: ['support', 'protocol'],
  config: ['support', 'schema', 'policy', 'protocol', 'workspace'],
  trace: ['support', 'protocol'],
  sandbox: ['support', 'protocol', 'workspace'],
  egress: ['support', 'protocol'],
  sessions: ['support', 'schema', 'policy', 'protocol', 'workspace', 'sandbox'],
  review: ['support', 'protocol', 'workspace'],
  gate: [
    'support',
    'schema',
    'policy',
    'shell',
    'protocol',
    'workspace',
    'config',
    'trace',
    'sandbox',
    'egress',
    'sessions',
    'review',
  ],
  adapters: ['support', 'protocol', 'workspace', 'gate'],
  setup: ['support', 'schema', 'policy', 'protocol', 'workspace', 'config', 'sandbox'],
  language: [
    'support',
    'schema',
    'policy',
    'shell',
    'protocol',
    'workspace',
    'config',
    'gate',
    'trace',
    'sandbox',
  ],
};
const folder = (name) => (name === 'schema' ? '^policy-schema/' : `^server/${name}/`);
const project = '^(server|extension|policy-schema|test|scripts)/';

module.exports = {
  forbidden: [
    ...Object.entries(layers).map(([name, allowed]) => ({
      name: `${name}-imports`,
      severity: 'error',
      from: { path: folder(name) },
      to: { path: project, pathNot: [name, ...allowed].map(folder) },
    })),
    {
      name: 'schema-stands-alone',
      severity: 'error',
      from: { path: '^policy-schema/' },
      to: { path: project, pathNot: '^policy-schema/' },
    },
    {
      name: 'no-io-in-the-engine',
      severity: 'error',
      from: { path: '^(server/(policy|shell)|policy-schema)/' },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?(path|path/posix|crypto|url)$' },
    },
    {
      name: 'extension-is-a-client',
      severity: 'error',
      from: { path: '^extension/' },
      to: { path: project, pathNot: ['^extension/', '^server/(protocol|client|support)/'] },
    },
    {
      name: 'server-knows-no-editor',
      severity: 'error',
      from: { path: '^server/' },
      to: { path: '^(extension|test|scripts)/|^vscode$|@types/vscode' },
    },
    {
      name: 'one-bash-parser',
      severity: 'error',
      from: { pathNot: '^server/shell/' },
      to: { path: '/unbash/' },
    },
    {
      name: 'only-mcp-loads-the-sdk',
      severity: 'error',
      from: { pathNot: '^server/cli/mcp(-tools|[.]entry)[.]ts$' },
      to: { path: '/@modelcontextprotocol/|^server/cli/mcp-tools[.]ts$' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default'],
    },
  },
};
