// Takes a connection to a configured remote through the gate, and lends git's host side for as long as it is used.
import { showAddress } from '../../../egress/git/addresses';
import { HostGit } from '../../../egress/git/host-git';
import { hostVariables } from '../../../egress/git/remotes';
import type { StandInRequest } from '../../../egress/stand-ins/channel';
import { Refusal } from '../../../support/errors';
import { admit } from '../../admit';
import { gitRemoteKind, type RemoteUse } from '../../kinds/git-remote';
import type { ServedCommand } from '../broker';
import type { ConfiguredRemote } from './configured-remotes';

/** One run of a stand-in, for one remote. */
export interface Visit {
  request: StandInRequest;
  command: ServedCommand;
  remote: ConfiguredRemote;
}

/** The remotes that a person has let one command reach. LFS connects once for each file. */
class ApprovedRemotes {
  readonly addresses = new Set<string>();
}

/** Freezing a session raises no event here, so a transfer looks for it this often. */
const HALT_CHECK_MS = 1000;

async function accessFor(git: HostGit): Promise<RemoteUse['access']> {
  const { address, service } = git.remote;
  if (address.kind === 'path') return { action: 'read', target: address.path };
  if (address.kind === 'http') return { action: 'net', target: `${address.url}/${service}`, method: 'POST' };
  const written = { host: address.host.replace(/.*@/, ''), port: address.port || '22' };
  const { host, port } = (await git.sshDestination()) ?? written;
  return { action: 'net', target: `${host.includes(':') ? `[${host}]` : host}:${port}` };
}

/** The words go to git's errors and to the command's result, since either may be all that the agent sees. */
export function refusal({ log }: ServedCommand, words: string): Refusal {
  log.tell(words);
  log.anyRefused = true;
  return new Refusal(words);
}

async function admitRemote({ request, command, remote }: Visit, git: HostGit): Promise<void> {
  const { service, isNew } = remote;
  const shown = showAddress(remote.address);
  const approved = command.attachments.of(ApprovedRemotes).addresses;
  const use = { service, shown, isNew, isApproved: approved.has(shown), access: await accessFor(git) };
  const ruling = await command.questions.during(request.signal, (asker) => admit(asker, gitRemoteKind, use));
  if (!ruling.allowed)
    throw refusal(command, `Airlock refused git's connection to ${shown}: ${ruling.reason}`);
  if (ruling.byPerson) approved.add(shown);
}

export async function withRemote(visit: Visit, work: (git: HostGit) => Promise<number>): Promise<number> {
  const { request, command, remote } = visit;
  const { call, env } = command;
  const halted = new AbortController();
  const git = new HostGit(remote, {
    env: hostVariables(env, call.root),
    scratch: call.files.history.git.scratch,
    errors: request.stderr,
    signal: AbortSignal.any([request.signal, call.session.ended, halted.signal]),
  });
  const watch = setInterval(() => call.halt && halted.abort(), HALT_CHECK_MS);
  try {
    await admitRemote(visit, git);
    return await work(git);
  } finally {
    clearInterval(watch);
    await git.close();
  }
}
