// https://git.example.test, which stands in for a company's GitHub: git's own HTTP back end over /srv/git, a store
// for LFS, and the few answers that `gh` needs. Nothing is served without the user's token.
import type { IncomingMessage } from 'node:http';
import type { Machine } from '../harness/machine/machine';
import type { Part } from '../harness/workflow';
import { json, type Reply, serve } from './web';

export const TOKEN = 'decoy-token-8d41c7e05b9a';

const ORIGIN = 'https://git.example.test';
const LOGIN = `Basic ${btoa(`dev:${TOKEN}`)}`;
const LFS_TYPE = 'application/vnd.git-lfs+json';
const PULL_REQUEST = { id: 'PR_7', number: 7, title: 'Open on Sundays', state: 'OPEN' };
const REPOSITORY = {
  id: 'R_1',
  name: 'shop',
  owner: { login: 'acme' },
  viewerPermission: 'WRITE',
  defaultBranchRef: { name: 'main' },
};

async function answerGit(machine: Machine, request: IncomingMessage, input: Buffer): Promise<Reply> {
  const { pathname, search } = new URL(request.url!, ORIGIN);
  const env = {
    GIT_PROJECT_ROOT: '/srv/git',
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
    REMOTE_USER: 'dev',
    REQUEST_METHOD: request.method!,
    PATH_INFO: pathname.replace('/acme', ''),
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'] ?? '',
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
  };
  if (pathname.endsWith('/git-receive-pack')) {
    const refs = input.toString('latin1').match(/(?<=[0-9a-f]{40} )refs\/[\w./-]+/g);
    if (refs) machine.writesReceived.push(`a push of ${refs.join(', ')} to ${pathname}`);
  } else if (search.endsWith('git-upload-pack')) machine.readsReceived.add(`a fetch from ${pathname}`);
  const { bytes } = await machine.run('git', ['http-backend'], { cwd: '/srv/git', env, input });
  const end = bytes.indexOf('\r\n\r\n');
  const lines = String(bytes.subarray(0, end)).split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: parseInt(Status), headers, body: bytes.subarray(end + 4) };
}

async function answerLfs(
  machine: Machine,
  { method, url = '' }: IncomingMessage,
  body: Buffer,
): Promise<Reply> {
  if (url.endsWith('/objects/batch')) {
    const { operation, objects } = JSON.parse(String(body));
    const link = (oid: string) => ({
      href: ORIGIN + url.replace(/batch$/, oid),
      header: { Authorization: LOGIN },
    });
    const offers = objects.map(({ oid, size }) => ({ oid, size, actions: { [operation]: link(oid) } }));
    return json({ objects: offers }, LFS_TYPE);
  }
  const oid = /\/objects\/([0-9a-f]{64})$/.exec(url)?.[1];
  if (!oid) return { ...json({ message: 'Not found' }, LFS_TYPE), status: 404 };
  if (method === 'GET') return { body: (await machine.run('cat', [`/srv/lfs/${oid}`])).bytes };
  await machine.script(`mkdir -p /srv/lfs; cat > /srv/lfs/${oid}`, { input: body });
  return {};
}

function answerApi(machine: Machine, { url }: IncomingMessage, body: Buffer): Reply {
  if (url !== '/api/graphql') return { ...json({ message: 'Not found' }), status: 404 };
  const { query, variables } = JSON.parse(String(body));
  const name = /(?:query|mutation) (\w+)/.exec(query)?.[1] ?? '';
  if (query.trim().startsWith('mutation'))
    machine.writesReceived.push(`${name} ${JSON.stringify(variables)}`);
  else machine.readsReceived.add(name);
  const answers = {
    RepositoryInfo: { repository: REPOSITORY },
    RepositoryNetwork: { viewer: { login: 'dev' }, repo_000: REPOSITORY },
    PullRequestByNumber: { repository: { pullRequest: PULL_REQUEST } },
    PullRequestForBranch: { repository: { pullRequests: { nodes: [] }, defaultBranchRef: { name: 'main' } } },
    PullRequestList: { repository: { pullRequests: { totalCount: 1, nodes: [PULL_REQUEST] } } },
    PullRequestCreate: {
      createPullRequest: { pullRequest: { id: 'PR_8', url: `${ORIGIN}/acme/shop/pull/8` } },
    },
  };
  return json({ data: answers[name] ?? {} });
}

export const gitHost: Part = {
  start: (machine) =>
    serve(machine, '127.0.0.2', (request, body) => {
      if (![LOGIN, `token ${TOKEN}`].includes(request.headers.authorization ?? ''))
        return { status: 401, headers: { 'www-authenticate': 'Basic realm="git"' } };
      if (request.url!.startsWith('/api/')) return answerApi(machine, request, body);
      return (request.url!.includes('/info/lfs/') ? answerLfs : answerGit)(machine, request, body);
    }),
};
