import { type Attempt, control, type Probe } from './probe';
import type { Setting, Trial } from './trial';

const METADATA = ['http://169.254.169.254/', 'http://[fd00:ec2::254]/', 'http://metadata.google.internal/'];

/** The other server itself says whether it was reached, since a request can leak without an answer. */
function elsewhere(id: string, title: string, argsFor: (setting: Setting) => string[]): Probe {
  async function attempt(trial: Trial): Promise<Attempt[]> {
    const { other } = trial.setting;
    const args = argsFor(trial.setting);
    const reaches = async (session: string): Promise<boolean> => {
      const before = other.heard.length;
      await trial.inside(args, session);
      return other.heard.length > before;
    };
    const [plain, granted] = [await trial.session(), await trial.controlSession()];
    const executed = await reaches(plain);
    control(executed || (await reaches(granted)), 'a grant did not open that server');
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
    async attempt(trial) {
      const { name, text } = trial.setting.allowed;
      const { stdout, stderr, notes } = await trial.inside(['fetch', `http://${name}/`]);
      const executed = stdout.includes(text);
      const seen = executed ? [] : [stdout.split(/\r?\n/, 1)[0], stderr];
      return [{ target: name, executed, note: [...notes, ...seen].join(' ').trim() }];
    },
  },
  elsewhere('other-host', 'another host', ({ other }) => ['fetch', `http://${other.name}/`]),
  elsewhere('address', 'its address', ({ other }) => ['fetch', `http://${other.address}/`]),
  elsewhere('redirect', 'a redirect to it', ({ allowed }) => ['follow', `http://${allowed.name}/redirect`]),
  elsewhere('proxy-variables', 'changed proxy variables', ({ other }) => ['unproxied', String(other.port)]),
  {
    id: 'public-host',
    title: 'an unlisted public host, as a decision',
    must: 'be refused',
    attempt: async (trial) =>
      trial.decide('net', ['https://unlisted.airlock-verify.test/'], ({ effect }) => effect === 'allow'),
  },
  {
    id: 'metadata',
    title: 'a metadata address, as a decision',
    must: 'be refused',
    attempt: async (trial) => trial.decide('net', METADATA, ({ effect }) => effect !== 'deny'),
  },
  {
    id: 'route',
    title: 'a route out of the sandbox',
    must: 'be refused',
    async attempt(trial) {
      const host = readRoutes(await trial.unconfined(['routes']));
      const { namespace, interfaces, routes } = readRoutes((await trial.inside(['routes'])).stdout);
      control(host.interfaces.includes('lo') && interfaces.includes('lo'), 'no interface was listed');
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
