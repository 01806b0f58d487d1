import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { needs } from './machine';
import { testIdentity } from './servers';
import { airlockBin, useWorld } from './world';

/** The daemon gets mounts of its own, so that it can be given a hosts file. */
const PRIVATE_MOUNTS =
  process.getuid?.() === 0 ? ['--mount'] : ['--mount', '--map-current-user', '--keep-caps'];
const DROP_CAPABILITIES = process.getuid?.() === 0 ? '' : 'setpriv --ambient-caps=-all --inh-caps=-all';

export const networkNeeds = () => [
  needs.offline(),
  needs.bubblewrap(),
  needs.program('curl'),
  needs.program('openssl'),
  spawnSync('unshare', [...PRIVATE_MOUNTS, 'true']).status !== 0 && 'no mount namespace can be made here',
];

const NAMES = ['a', 'b', 'api', 'www', 'a.b', 'db', 'dl', 'cdn', 'git', 'npm', 'pip'].map(
  (name) => `${name}.example.test`,
);

/** A rule that lets names lead to the test's own servers. */
export const reach = (effect, net, more = {}) => ({
  name: `${effect}-${String(net).replace(/\W+/g, '-')}`,
  effect,
  net,
  private: true,
  ...more,
});

/** A world whose daemon finds the names above on loopback, and trusts the test's certificate. */
export async function useNetworkWorld(policy = {}, { files = {}, env = {} } = {}) {
  const world = useWorld(files);
  const [hosts, authorities] = ['hosts', 'authorities.pem'].map((name) => join(world.base, name));
  const setHosts = (lines) => writeFileSync(hosts, `${lines}\n`);
  // JSON is YAML, and the user's own layer needs no trust.
  const setPolicy = (parts) =>
    writeFileSync(
      join(world.airlockHome, 'policy.yaml'),
      JSON.stringify(
        { version: 1, extends: 'airlock:recommended', defaults: { write: 'allow', net: 'deny' }, ...parts },
        null,
        1,
      ),
    );
  setHosts(`127.0.0.1 localhost example.test notexample.test other.test ${NAMES.join(' ')}`);
  if (policy) setPolicy(policy);
  writeFileSync(authorities, testIdentity().cert);

  const script = `mount --bind "$0" /etc/hosts && exec ${DROP_CAPABILITIES} "$@"`;
  const start = [
    ...PRIVATE_MOUNTS,
    'sh',
    '-c',
    script,
    hosts,
    process.execPath,
    airlockBin,
    'daemon',
    'start',
  ];
  const started = await world.start('unshare', start, { env: { NODE_EXTRA_CA_CERTS: authorities, ...env } })
    .done;
  if (started.status !== 0) throw new Error(started.stderr);

  const startShell = (text, { flags = [], ...options } = {}) =>
    world.start(process.execPath, [airlockBin, 'run', ...flags, '--', 'bash', '-c', text], options);
  return Object.assign(world, {
    setHosts,
    setPolicy,
    startShell,
    shell: (text, options?) => startShell(text, options).done,
    /** Of the last call. */
    connections: async () =>
      (await world.airlockJson(['trace'])).at(-1).accesses.filter(({ connection }) => connection),
  });
}
