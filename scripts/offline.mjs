// Runs vitest where only loopback exists, and in a process namespace that takes any stray process with it.
import { attempt, run, tool } from './lib/shell.mjs';

const asUser = process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps'];
const namespaces = [...asUser, '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
const dropCapabilities = asUser.length > 0 ? 'setpriv --ambient-caps=-all --inh-caps=-all' : '';
const vitest = ['run', ...process.argv.slice(2)];

if (attempt('unshare', [...namespaces, 'true'], { stdio: 'ignore' })) {
  // The shell stays as process 1, to reap the daemons that tests orphan.
  const script = `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && ${dropCapabilities} "$@"; exit $?`;
  run('unshare', [...namespaces, 'sh', '-c', script, 'sh', tool('vitest'), ...vitest]);
} else {
  run(tool('vitest'), vitest);
}
