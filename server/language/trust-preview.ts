// All that a person is shown before they trust a policy, in the editor and in the terminal.
import { isAbsolute } from 'node:path';
import { MISSING } from '../config/files';
import type { PolicyStore } from '../config/policy-store';
import type { WaitingLayer } from '../config/waiting';
import { shownPath } from '../policy/site';
import type { TrustPreview } from '../protocol/language';
import type { Workspace } from '../workspace/workspace';
import { Candidate } from './candidate';
import type { PastAccess } from './history';
import { publicResult, runTests } from './policy-tests';
import { flipsIn, rejudge } from './replay';
import type { Surroundings } from './surroundings';

/** Returns null where nothing waits for trust. It works from the texts that the digest covers, not from the disk. */
export async function previewTrust(
  store: PolicyStore,
  workspace: Workspace,
  surroundings: Surroundings,
  history: () => PastAccess[],
): Promise<TrustPreview | null> {
  const waiting = store.waiting(workspace);
  if (!waiting) return null;
  const { digest, layers, before, after } = waiting;
  const place = { workspace, surroundings };
  const accesses = history();
  const [then, now] = [await rejudge(place, before, accesses), await rejudge(place, after, accesses)];
  // A call that the trusted version would already decide in the new way flips for another reason.
  const flips = [...flipsIn(now, after)].filter(
    ([access, flip]) => then.get(access)?.effect !== flip.now.effect,
  );
  const tests = layers.flatMap(({ entry, next }) => {
    const candidate = new Candidate(
      entry,
      workspace,
      surroundings,
      (path) => next?.texts.get(path) ?? MISSING,
    );
    return next && candidate.isValid ? runTests(candidate) : [];
  });
  return {
    digest,
    ...waiting.effects,
    files: layers.flatMap((layer) => changedFiles(layer, workspace.root)),
    failingTests: tests.filter(({ passed }) => !passed).map(publicResult),
    flips: flips.map(([, flip]) => flip).sort((a, b) => b.time.localeCompare(a.time)),
  };
}

function changedFiles({ trusted, next }: WaitingLayer, root: string): TrustPreview['files'] {
  const paths = new Set([next, trusted].flatMap((layer) => [...(layer?.texts.keys() ?? [])]));
  return [...paths]
    .filter((path) => isAbsolute(path))
    .map((path) => ({
      path: shownPath(root, path),
      before: trusted?.texts.get(path) ?? '',
      after: next?.texts.get(path) ?? '',
    }))
    .filter(({ before, after }) => before !== after);
}
