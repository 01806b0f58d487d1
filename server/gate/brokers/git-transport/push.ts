// Serves a push. The sandbox's git, with its hooks, pushes to the daemon. The daemon examines what came, takes it
// through the gate, and only then sends it on. LFS files that the `pre-push` hook hands over wait with it.
import { showAddress } from '../../../egress/git/addresses';
import type { HostGit } from '../../../egress/git/host-git';
import { filesPointedTo, holdLfsFile, type LfsFile, uploadLfsFiles } from '../../../egress/git/lfs';
import type { PacketReader } from '../../../egress/git/packets';
import { examinePush, type PushContents } from '../../../egress/git/push-contents';
import {
  formatAdvertisement,
  formatReport,
  type PushRequest,
  readPushRequest,
} from '../../../egress/git/push-request';
import { openPushTarget } from '../../../egress/git/pushing';
import { describeError } from '../../../support/errors';
import { fromAirlock, shellQuote } from '../../../support/text';
import { admit } from '../../admit';
import { notePushedContents } from '../../changes/pushed-contents';
import { type Push, pushKind } from '../../kinds/push';
import { describeLfsFiles, describeUpdates, pushCommand } from './push-wording';
import { refusal, type Visit, withRemote } from './remote-use';
import { findUnreviewed, nameUnseenEdits } from './unreviewed';

interface OpenPush {
  git: HostGit;
  held: Map<string, Promise<LfsFile>>;
}

/** By their remote's address: one command's pushes whose hooks may be running. */
class OpenPushes {
  readonly byAddress = new Map<string, OpenPush>();
}

/** A push is a call of its own in the trace. Says whether the remote took all of it, or throws the denial. */
async function admitAndSend(
  { request, command, remote }: Visit,
  given: Omit<Push, 'command' | 'remote'>,
  send: () => Promise<boolean>,
): Promise<boolean> {
  const to = showAddress(remote.address);
  const destination = remote.name === to ? `Pushes to ${to}.` : `Pushes to ${remote.name}, which is ${to}.`;
  const push = {
    ...given,
    facts: [destination, ...given.facts],
    remote: remote.name,
    command: command.verdict,
  };
  const { call, ruling } = await command.questions.during(request.signal, async (asker) => {
    const own = asker.another({ tool: 'git push', args: { remote: to, sends: given.facts } });
    return { call: own, ruling: await admit(own, pushKind, push) };
  });
  if (!ruling.allowed) throw refusal(command, `Nothing of \`${push.summary}\` was sent. ${ruling.reason}`);
  if (ruling.wasShown) notePushedContents(command.call, push.unreviewed);
  try {
    const isTaken = await send();
    await call.record(
      isTaken ? call.outcome('executed') : call.outcome('failed', 'The remote did not take all of it.'),
    );
    return isTaken;
  } catch (error) {
    await call.record(call.outcome('failed', describeError(error)));
    throw error;
  }
}

async function beforePush({ command }: Visit): Promise<void> {
  for (const broker of command.brokers ?? [])
    await broker.beforePush?.().catch((error: unknown) => {
      throw refusal(command, describeError(error));
    });
}

async function describePush(
  { command, remote }: Visit,
  git: HostGit,
  { options }: PushRequest,
  { updates }: PushContents,
  lfsFiles: LfsFile[],
): Promise<Omit<Push, 'command' | 'remote'>> {
  const changedBefore = command.call.level === 'staged' ? Infinity : command.started;
  const unreviewed = await findUnreviewed(git, updates, remote.repository.top, changedBefore);
  const wording = {
    remote: remote.name,
    updates,
    options,
    hasLease: command.verdict.pushes.some(({ hasLease }) => hasLease),
  };
  return {
    summary: pushCommand(wording),
    commands: updates.map((update) => pushCommand({ ...wording, updates: [update] })),
    facts: [
      ...unreviewed.facts,
      ...(await nameUnseenEdits(command.call, updates, remote.repository.top)),
      ...describeLfsFiles(lfsFiles),
      ...describeUpdates(updates),
    ],
    refs: updates.map(({ ref }) => ref),
    isDestructive: updates.some(({ isForced, to }) => isForced || !to),
    unreviewed: unreviewed.changes,
    hasMoreUnreviewed: unreviewed.hasMore,
  };
}

/** Gives the stand-in's exit status. Git learns of a refusal as it would of the remote's own. */
export async function servePush(visit: Visit, git: HostGit, input: PacketReader): Promise<number> {
  const { stdout, stderr } = visit.request;
  const target = await openPushTarget(git);
  if (!target) return 128;
  const { advertisement } = target;
  const { byAddress } = visit.command.attachments.of(OpenPushes);
  const address = showAddress(visit.remote.address);
  const open: OpenPush = { git, held: new Map() };
  byAddress.set(address, open);
  stdout.write(formatAdvertisement(advertisement));
  const request = await readPushRequest(input, advertisement).finally(() => {
    if (byAddress.get(address) === open) byAddress.delete(address);
  });
  if (!request) return target.leave().then(() => 0);

  const contents = await examinePush(git, { request, input, advertisement }, visit.remote.repository.common);
  const lfsFiles = await filesPointedTo(git, contents.objects, await Promise.all(open.held.values()));
  let isSent = false;
  try {
    await beforePush(visit);
    const push = await describePush(visit, git, request, contents, lfsFiles);
    await admitAndSend(visit, push, async () => {
      if (!(await uploadLfsFiles(git, lfsFiles)))
        throw new Error('Airlock sent no commit, since an LFS file did not go up.');
      isSent = true;
      return target.send(request, contents.revisions, stdout);
    });
  } catch (error) {
    if (isSent) throw error;
    stderr.write(`${fromAirlock(describeError(error))}\n`);
    stdout.write(
      formatReport(
        request,
        request.updates.map(({ ref }) => `ng ${ref} not sent by Airlock`),
      ),
    );
    await target.leave();
  }
  return 0;
}

/** During a push, the file waits for that push's review. Otherwise, as for `git lfs push`, it is reviewed by itself. */
export async function serveLfsUpload(visit: Visit, file: LfsFile): Promise<number> {
  const { request, command, remote } = visit;
  const open = command.attachments.of(OpenPushes).byAddress.get(showAddress(remote.address));
  if (open) {
    const holding = open.held.get(file.oid) ?? holdLfsFile(open.git, file, request.input()).then(() => file);
    open.held.set(file.oid, holding);
    await holding.catch((error: unknown) => {
      open.held.delete(file.oid);
      throw error;
    });
    return 0;
  }
  return withRemote(visit, async (git) => {
    await holdLfsFile(git, file, request.input());
    await beforePush(visit);
    const name = shellQuote(remote.name);
    const summary = `git lfs push --object-id ${name} ${file.oid}`;
    const push = {
      summary,
      commands: [`git push ${name}`],
      facts: describeLfsFiles([file]),
      refs: [],
      isDestructive: false,
      unreviewed: [],
    };
    return (await admitAndSend(visit, push, () => uploadLfsFiles(git, [file]))) ? 0 : 1;
  });
}
