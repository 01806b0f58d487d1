// Git always runs in the sandbox, with its hooks. For a remote that the person configured, this broker is its
// transport: the daemon connects with the user's SSH settings or credential helper, or opens the local path, for git's
// fetch and push services and for LFS alone. `egress/git/transport.sh` is the other end.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Address,
  parseAddress,
  parseSshArguments,
  type Service,
  showAddress,
} from '../../../egress/git/addresses';
import { NOT_BROKERED, placeExecPath } from '../../../egress/git/exec-path';
import { carryFetch } from '../../../egress/git/fetching';
import { downloadLfsFile, parseLfsFile } from '../../../egress/git/lfs';
import { PacketReader } from '../../../egress/git/packets';
import { hostVariables } from '../../../egress/git/remotes';
import { type StandInRequest, standInScript } from '../../../egress/stand-ins/channel';
import { tryLstat } from '../../../sandbox/files';
import { Refusal } from '../../../support/errors';
import { oneLine } from '../../../support/text';
import type { Broker, ServedCommand } from '../broker';
import { ConfiguredRemotes } from './configured-remotes';
import { serveLfsUpload, servePush } from './push';
import { type Visit, withRemote } from './remote-use';

const NAME = 'git-transport';
const FETCH = 'git-upload-pack';
const PUSH = 'git-receive-pack';
const WAS_SHUT_OUT =
  /Could not read from remote repository|could not read Username|Authentication failed|unpacker error/;

/** By the `PATH` that finds their git: the names of a session's folders for GIT_EXEC_PATH. */
class ExecPaths {
  readonly byPath = new Map<string | undefined, Promise<string | null>>();
}

async function visitTo(
  request: StandInRequest,
  command: ServedCommand,
  address: Address | null,
  service: Service,
): Promise<Visit | null> {
  const { call, env } = command;
  const remotes = call.session.sandboxes.attachments.of(ConfiguredRemotes);
  const remote = address && (await remotes.find(call, env, request.cwd, address, service));
  return remote && { request, command, remote };
}

function carry(visit: Visit, input: PacketReader): Promise<number> {
  const { request, remote, command } = visit;
  const sawTip = (id: string): void => command.call.files.history.git.origins.noteRemoteTip(id);
  return withRemote(visit, (git) =>
    remote.service === PUSH
      ? servePush(visit, git, input)
      : carryFetch(git, { input, output: request.stdout, sawTip }, request.env.GIT_PROTOCOL),
  );
}

async function servePlain(
  request: StandInRequest,
  command: ServedCommand,
  address: Address | null,
  service: Service,
): Promise<number> {
  const visit = await visitTo(request, command, address, service);
  if (visit) return carry(visit, new PacketReader(request.input()));
  if (address)
    command.log.tellIfFailed(WAS_SHUT_OUT, {
      name: `git's access to ${oneLine(showAddress(address))}`,
      note: `Airlock gave git no credentials or access for ${oneLine(showAddress(address))}. It does so for the remotes that the repository had before this command, where the policy asks before \`git push\`. The user can add one with \`git remote add\`.`,
    });
  return NOT_BROKERED;
}

/** Git talks to a helper for HTTP first, and only then says which service it wants. */
async function serveHttp(
  request: StandInRequest,
  command: ServedCommand,
  address: Address | null,
): Promise<number> {
  const [fetching, pushing] = await Promise.all([
    visitTo(request, command, address, FETCH),
    visitTo(request, command, address, PUSH),
  ]);
  if (!fetching && !pushing) return servePlain(request, command, address, FETCH);
  const input = new PacketReader(request.input());
  if ((await input.line()) !== 'capabilities') return 1;
  request.stdout.write('connect\n\n');
  const wanted = await input.line();
  if (!wanted) return 0;
  const visit = wanted === `connect ${FETCH}` ? fetching : wanted === `connect ${PUSH}` ? pushing : null;
  if (!visit) throw new Refusal(`the repository has no remote at this URL for \`${oneLine(wanted)}\``);
  request.stdout.write('\n');
  return carry(visit, input);
}

async function serveLfs(
  request: StandInRequest,
  command: ServedCommand,
  address: Address | null,
): Promise<number> {
  const [job, , oid, size] = request.args;
  const visit = await visitTo(request, command, address, job === 'lfs-upload' ? PUSH : FETCH);
  if (job === 'lfs-serves') return visit ? 0 : NOT_BROKERED;
  if (!visit) throw new Refusal('LFS reaches only the remotes that the user has configured');
  const file = parseLfsFile(oid, size);
  if (job === 'lfs-upload') return serveLfsUpload(visit, file);
  return withRemote(visit, (git) => downloadLfsFile(git, file, request.stdout));
}

export const gitTransport: Broker = {
  name: NAME,

  async prepare({ call, env, tempFolderInside }): Promise<Record<string, string>> {
    const { attachments } = call.session.sandboxes;
    const tempFolder = realpathSync.native(call.session.tempFolder);
    const { byPath } = attachments.of(ExecPaths);
    const known = await byPath.get(env.PATH);
    // A command may have emptied the temporary folder.
    if (known === undefined || (known !== null && !tryLstat(join(tempFolder, known, '.transport')))) {
      const placing = placeExecPath(tempFolder, standInScript(NAME), hostVariables(env, call.root));
      byPath.set(env.PATH, placing);
      placing.catch(() => byPath.delete(env.PATH));
    }
    const [name] = await Promise.all([
      byPath.get(env.PATH),
      attachments.of(ConfiguredRemotes).readAhead(call, env),
    ]);
    return name ? { GIT_EXEC_PATH: `${tempFolderInside}/${name}` } : {};
  },

  async serve(request, command) {
    const [job = '', ...args] = request.args;
    const addressOf = (url = ''): Address | null => parseAddress(url, request.cwd, command.call.home);
    if (job === 'ssh') {
      const wanted = parseSshArguments(args);
      return wanted ? servePlain(request, command, wanted.address, wanted.service) : NOT_BROKERED;
    }
    if (job === 'path')
      return servePlain(request, command, addressOf(args[1]), args[0] === PUSH ? PUSH : FETCH);
    if (job === 'http') return serveHttp(request, command, addressOf(args[0]));
    if (['lfs-serves', 'lfs-download', 'lfs-upload'].includes(job))
      return serveLfs(request, command, addressOf(args[0]));
    throw new Refusal(`git's transport has no job called ${oneLine(job)}`);
  },
};
