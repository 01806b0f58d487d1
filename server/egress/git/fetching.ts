// Carries a fetch between the sandbox's git and a remote.
import type { Writable } from 'node:stream';
import { feed, type HostGit, type Program } from './host-git';
import { watchingTips } from './listed-tips';
import { FLUSH, PacketReader } from './packets';

/** The sandbox's end of a conversation. */
export interface Client {
  input: PacketReader;
  output: Writable;
  /** Is called with each commit or tag that the remote lists under a branch's or a tag's name. */
  sawTip: (id: string) => void;
}

const VERSION_2 = { GIT_PROTOCOL: 'version=2' };
/** Git's HTTP helper marks the end of each response, which a plain connection does not. */
const RESPONSE_END = Buffer.from('0002');

async function relay({ input, output, sawTip }: Client, { stdin, stdout, status }: Program): Promise<number> {
  void feed(input.rest(), stdin).finally(() => stdin.end());
  await feed(watchingTips(stdout, sawTip), output);
  return status;
}

/** A flush where a request would start is git's goodbye, which is no request for a web server. */
async function* requestsFrom(input: PacketReader): AsyncGenerator<Buffer> {
  for (let isBetween = true, next; (next = await input.packet()); isBetween = next.equals(FLUSH)) {
    if (isBetween && next.equals(FLUSH)) return;
    yield next;
  }
}

async function* responsesFrom(helper: PacketReader): AsyncGenerator<Buffer> {
  for (let next; (next = await helper.packet());) if (!next.equals(RESPONSE_END)) yield next;
}

/** Git's helper cannot relay for a server that lacks version 2 of the protocol, so the fetch is from a copy. */
async function fetchFromCopy(git: HostGit, client: Client): Promise<number> {
  await git.ask(['fetch', '--quiet', '--update-shallow', 'origin', '+refs/*:refs/*']);
  const head = /^ref: (\S+)/.exec((await git.ask(['ls-remote', '--symref', 'origin', 'HEAD'])).toString());
  if (head?.[1]) await git.ask(['symbolic-ref', 'HEAD', head[1]]);
  return relay(client, git.start(['upload-pack', git.folder], VERSION_2));
}

async function fetchOverHttp(git: HostGit, client: Client): Promise<number> {
  const { stdin, stdout, status } = git.startHttpHelper();
  const helper = new PacketReader(stdout);
  stdin.write('stateless-connect git-upload-pack\n');
  const answer = await helper.line();
  if (answer === null) return status;
  if (answer !== '') {
    stdin.end('\n');
    return fetchFromCopy(git, client);
  }
  void feed(requestsFrom(client.input), stdin).finally(() => stdin.end());
  await feed(watchingTips(responsesFrom(helper), client.sawTip), client.output);
  return status;
}

/** `protocol` is the sandbox's `GIT_PROTOCOL`. Gives the exit status. */
export function carryFetch(git: HostGit, client: Client, protocol = ''): Promise<number> {
  if (git.remote.address.kind === 'http') return fetchOverHttp(git, client);
  return relay(client, git.connect('git-upload-pack', protocol === VERSION_2.GIT_PROTOCOL ? VERSION_2 : {}));
}
