// Decides which remotes count as the person's own, so that the daemon may use their credentials there. It never takes
// the sandbox's word: it reads the repository on disk, where a change of a remote or of a program has been reviewed.
import { basename, join, relative } from 'node:path';
import { type Address, type Service, showAddress } from '../../../egress/git/addresses';
import { hostVariables, readRemotes, type Remote, type Variables } from '../../../egress/git/remotes';
import { isInDependencyFolder } from '../../../protocol/dependency-folders';
import { isWithin } from '../../../support/paths';
import { shellQuote } from '../../../support/text';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import { findRepository, type Repository } from '../../../workspace/repository/git';
import type { Call } from '../../call';

const OF_SUBMODULE = /\/\.git\/modules\//;

export interface ConfiguredRemote extends Remote {
  /** Set for a submodule that an agent of this session may have named. */
  isNew: boolean;
  /** The repository on disk that git works in or, where that is the sandbox's own, the workspace's. */
  repository: Repository;
}

/** The remotes of a session's sandboxes. */
export class ConfiguredRemotes {
  private readonly since = Date.now();
  private atStart: Promise<Remote[]> | undefined;

  /** Where writes land at once, a command can change git's configuration unreviewed. So it is read before the first. */
  async readAhead(call: Call, env: Variables): Promise<void> {
    if (call.level !== 'staged') await (this.atStart ??= read(call, findRepository(call.root), env));
  }

  /** `cwd` is where git runs in the sandbox. */
  async find(
    call: Call,
    env: Variables,
    cwd: string,
    address: Address,
    service: Service,
  ): Promise<ConfiguredRemote | null> {
    const own = findRepository(call.root);
    const inner = repositoryAt(call, cwd);
    const repository = inner ?? own;
    if (!repository) return null;
    const matches = (remote: Remote): boolean =>
      remote.service === service && remote.spellings.includes(showAddress(address));
    let remote = (await (this.atStart ?? read(call, own, env))).find(matches);
    if (inner && inner.top !== own?.top && !this.atStart) {
      const nested = (await read(call, inner, env)).find(matches);
      // A submodule's own configuration is copied from .gitmodules, so it vouches for no more than that file.
      if (!OF_SUBMODULE.test(inner.common)) remote = nested ?? remote;
      else remote ??= nested && { ...nested, namedAt: nested.namedAt ?? Infinity };
    }
    if (!remote || !isLent(call, remote)) return null;
    return { ...remote, repository, isNew: (remote.namedAt ?? 0) >= this.since };
  }
}

async function read(call: Call, repository: Repository | null, env: Variables): Promise<Remote[]> {
  return repository ? readRemotes(repository.top, call.home, hostVariables(env, call.root)) : [];
}

/** Git's configuration in a dependency folder is not guarded, so a repository there is not the person's. */
function repositoryAt({ root }: Call, cwd: string): Repository | null {
  const found = findRepository(canonicalOrSame(cwd));
  if (!found || !isWithin(root, found.top)) return null;
  const isGuarded =
    !isInDependencyFolder(relative(root, found.top)) &&
    (basename(found.common) === '.git' || OF_SUBMODULE.test(found.common));
  return isGuarded && !isInDependencyFolder(relative(root, found.common)) ? found : null;
}

function isLent(call: Call, { name, address }: Remote): boolean {
  const judge = call.judge();
  // A policy that lets `git push` run in the sandbox unasked has never given it the user's credentials.
  const { effect, host, rule } = judge.command(`git push ${shellQuote(name)}`, call.root);
  if (effect === 'allow' && !host && !call.grants.some(({ id }) => id === rule)) return false;
  if (address.kind !== 'path') return true;
  // A remote's hooks run outside the sandbox, so it must be one that no agent can write to.
  const places = [address.path, `${address.path}.git`].flatMap((path) => [path, join(path, '.git')]);
  return places.every(
    (place) =>
      !isWithin(call.root, canonicalOrSame(place)) &&
      judge.access({ action: 'write', target: join(place, 'hooks', 'update'), cwd: call.root }).effect ===
        'deny',
  );
}
