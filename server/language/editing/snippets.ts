interface Snippet {
  section: 'rules' | 'tests';
  label: string;
  lines: string[];
}

const rule = (label: string, name: string, ...lines: string[]): Snippet => ({
  section: 'rules',
  label,
  lines: [`name: \${1:${name}}`, ...lines],
});

export const SNIPPETS: Snippet[] = [
  rule('allow edits', 'edit-sources', 'effect: allow', 'write: [${2:src}]'),
  rule(
    'ask before edits',
    'careful',
    'effect: ask',
    'write: [${2:scripts}]',
    'reason: ${3:These run in production.}',
  ),
  rule('hide files', 'hidden', 'effect: deny', "read: ['${2:**/*.secret}']"),
  rule(
    'deny a command',
    'no-release',
    'effect: deny',
    'run: [${2:npm publish}]',
    'reason: ${3:Releases go through CI.}',
  ),
  rule('ask to run on the host', 'containers', 'effect: ask', 'run: [${2:docker compose}]', 'host: true'),
  rule(
    'allow reading a site',
    'read-docs',
    'effect: allow',
    'net: [${2:docs.example.com}]',
    'methods: [GET, HEAD]',
  ),
  rule('allow a tool', 'search-tickets', 'effect: allow', "tool: ['${2:tracker/search_*}']"),
  {
    section: 'tests',
    label: 'test a decision',
    lines: [
      '{ ${1|write,read,delete,run,net,tool,delegate|}: ${2:README.md}, expect: ${3|allow,ask,deny|} }',
    ],
  },
];
