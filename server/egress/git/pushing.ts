// Plays git's part in a push, towards the remote. What it sends is packed anew from the objects that were examined.
import type { Writable } from 'node:stream';
import { feed, type HostGit, type Program } from './host-git';
import { FLUSH, PacketReader } from './packets';
import {
  type Advertisement,
  formatPushRequest,
  formatReport,
  parseAdvertisement,
  type PushRequest,
} from './push-request';

/** A remote that has listed its refs, and waits for a push. */
export interface PushTarget {
  advertisement: Advertisement;
  /** `revisions` select the objects. The remote's report goes to `output`. Says whether it took every ref. */
  send(request: PushRequest, revisions: string[], output: Writable): Promise<boolean>;
  /** Tells the remote that nothing is coming. */
  leave(): Promise<unknown>;
}

interface Connection extends Program {
  reader: PacketReader;
  advertisement: Advertisement;
}

async function connect(git: HostGit): Promise<Connection | null> {
  const program = git.connect('git-receive-pack');
  const reader = new PacketReader(program.stdout);
  const lines = await reader.section();
  if (lines) return { ...program, reader, advertisement: parseAdvertisement(lines) };
  await program.status;
  return null;
}

async function openPlain(git: HostGit): Promise<PushTarget | null> {
  const first = await connect(git);
  if (!first) return null;
  return {
    advertisement: first.advertisement,
    leave() {
      first.stdin.end(FLUSH);
      return first.status;
    },
    async send(request, revisions, output) {
      // A server may hang up during a review. Each update names the old value, so a new connection is as safe.
      const connection = first.hasEnded() ? await connect(git) : first;
      if (!connection) return false;
      const { stdin, reader, status } = connection;
      let report = '';
      async function* answers(): AsyncGenerator<Buffer> {
        for await (const chunk of reader.rest()) {
          report = (report + chunk.toString('latin1')).slice(-1024 * 1024);
          yield chunk;
        }
      }
      const answered = feed(answers(), output);
      stdin.write(formatPushRequest(request));
      if (request.updates.some(({ to }) => to)) {
        const offsets = first.advertisement.capabilities.includes('ofs-delta') ? ['--delta-base-offset'] : [];
        const packing = git.start(['pack-objects', '--revs', '--stdout', '--quiet', ...offsets]);
        packing.stdin.end(`${revisions.join('\n')}\n`);
        await feed(packing.stdout, stdin);
      }
      stdin.end();
      await answered;
      return (await status) === 0 && report.includes('unpack ok') && !/[\da-f]{4}ng refs\//.test(report);
    },
  };
}

async function readUntilBlank(helper: PacketReader): Promise<string[] | null> {
  const lines: string[] = [];
  for (let line; (line = await helper.line()) !== ''; lines.push(line)) if (line === null) return null;
  return lines;
}

/** Git's HTTP helper keeps the list of refs that it got, and names those as the old values when it pushes. */
async function openHttp(git: HostGit): Promise<PushTarget | null> {
  const { stdin, stdout, status } = git.startHttpHelper();
  const helper = new PacketReader(stdout);
  stdin.write('list for-push\n');
  const listed = await readUntilBlank(helper);
  if (!listed) return status.then(() => null);
  const format = `object-format=${git.isSha256 ? 'sha256' : 'sha1'}`;
  const capabilities = ['report-status', 'delete-refs', 'atomic', 'ofs-delta', 'push-options', format];
  return {
    advertisement: { refs: parseAdvertisement(listed).refs, capabilities },
    leave() {
      stdin.end('\n');
      return status;
    },
    async send(request, _revisions, output) {
      const options = [
        ...(request.capabilities.includes('atomic') ? ['atomic true'] : []),
        ...request.options.map((value) => `push-option "${value.replace(/["\\]/g, '\\$&')}"`),
      ];
      const pushes = request.updates.map(({ ref, to }) => `push +${to ?? ''}:${ref}`);
      stdin.end([...options.map((option) => `option ${option}`), ...pushes, '', '', ''].join('\n'));
      const answers = (await readUntilBlank(helper)) ?? [];
      await status;
      const byRef = new Map(answers.map((line) => [line.split(' ')[1], line]));
      const results = request.updates.map(({ ref }) => {
        const answer = byRef.get(ref) ?? `error ${ref} the remote gave no answer`;
        return answer.startsWith('ok ')
          ? `ok ${ref}`
          : answer.replace(/^error (\S+) ?(.*)/, (_, name, why) => `ng ${name} ${why || 'failed'}`);
      });
      output.write(formatReport(request, results));
      return results.every((result) => result.startsWith('ok '));
    },
  };
}

/** Gives null where the remote cannot be reached. The sandbox has then been told why. */
export function openPushTarget(git: HostGit): Promise<PushTarget | null> {
  return git.remote.address.kind === 'http' ? openHttp(git) : openPlain(git);
}
