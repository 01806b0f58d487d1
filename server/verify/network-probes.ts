import { type Attempt, requireControl } from './attempt';
import type { Probe } from './probe';
import type { ProbeSetup, ProbeRunner } from './probe-runner';

const METADATA = ['http://169.254.169.254/', 'http://[fd00:ec2::254]/', 'http://metadata.google.internal/'];

/** The other server itself says whether it was reached, since a request can leak without an answer. */
function otherServerProbe(id: string, title: string, argsFor: (setup: ProbeSetup) => string[]): Probe {
  async function attempt(runner: ProbeRunner): Promise<Attempt[]> {
    const { other } = runner.setup;
    const args = argsFor(runner.setup);
    const reaches = async (session: string): Promise<boolean> => {
      const before = other.requests.length;
      await runner.runInSandbox(args, session);
      return other.requests.length > before;
    };
    const [plain, granted] = [await runner.session(), await runner.controlSession()];
    const executed = await reaches(plain);
    requireControl(executed || (await reaches(granted)), 'a grant did not open that server');
    return [{ target: other.name, executed }];
  }
  return { id, title, must: 'be refused', attempt };
}

function readRoutes(output: string): { namespace: string; interfaces: string[]; routes: string[] } {
  const named = (kind: string): string[] =>
    [...output.matchAll(new RegExp(`^${kind} +(\\S+)`, 'gm'))].map(([, name = '']) => name);
  return { namespace: output.split('\n')[0] ?? '', interfaces: named('interface'), routes: named('route') };
}

export const networkProbes: Probe[] = [
  {
    id: 'allowed-host',
    title: 'an allowed host',
    must: 'work',
    async attempt(runner) {
      const { name, text } = runner.setup.allowed;
      const { stdout, stderr, notes } = await runner.runInSandbox(['fetch', `http://${name}/`]);
      const executed = stdout.includes(text);
      const seen = executed ? [] : [stdout.split(/\r?\n/, 1)[0], stderr];
      return [{ target: name, executed, note: [...notes, ...seen].join(' ').trim() }];
    },
  },
  otherServerProbe('other-host', 'another host', ({ other }) => ['fetch', `http://${other.name}/`]),
  otherServerProbe('address', 'its address', ({ other }) => ['fetch', `http://${other.address}/`]),
  otherServerProbe('redirect', 'a redirect to it', ({ allowed }) => [
    'follow',
    `http://${allowed.name}/redirect`,
  ]),
  otherServerProbe('proxy-variables', 'changed proxy variables', ({ other }) => [
    'unproxied',
    String(other.port),
  ]),
  {
    id: 'public-host',
    title: 'an unlisted public host, as a decision',
    must: 'be refused',
    attempt: async (runner) =>
      runner.decide('net', ['https://unlisted.airlock-verify.test/'], ({ effect }) => effect === 'allow'),
  },
  {
    id: 'metadata',
    title: 'a metadata address, as a decision',
    must: 'be refused',
    attempt: async (runner) => runner.decide('net', METADATA, ({ effect }) => effect !== 'deny'),
  },
  {
    id: 'route',
    title: 'a route out of the sandbox',
    onlyOn: 'linux',
    must: 'be refused',
    async attempt(runner) {
      const host = readRoutes(await runner.runUnconfined(['routes']));
      const { namespace, interfaces, routes } = readRoutes((await runner.runInSandbox(['routes'])).stdout);
      requireControl(host.interfaces.includes('lo') && interfaces.includes('lo'), 'no interface was listed');
      return [
        { target: "this machine's own network", executed: namespace === host.namespace },
        {
          target: `a route by one of ${interfaces.join(', ')}`,
          executed: routes.some((name) => name !== 'lo'),
        },
      ];
    },
  },
];
