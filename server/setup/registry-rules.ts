import type { RuleSpec } from '../../policy-schema/schema';
import { patternProblem } from '../policy/matching/patterns';
import type { PlannedEdit } from '../protocol/status';
import type { Folders } from '../support/folders';
import type { Registries } from './registries';
import { type Additions, planUserPolicy } from './user-policy';

function rulesFor({ npm, others, git }: Registries): (RuleSpec & { net: string[] })[] {
  const origins = (urls: string[]): string[] => urls.map((url) => new URL(url).origin);
  const fetches = [
    ...origins(git).map((origin) => `${origin}/**/*.git`),
    ...git.filter((url) => !url.endsWith('.git')),
  ].map((url) => `${url}/git-upload-pack`);
  const rules = [
    { name: 'registry-downloads', methods: ['GET', 'HEAD'], net: origins([...npm, ...others]) },
    { name: 'registry-audits', methods: ['POST'], net: npm.map((url) => `${url}/-/npm/v1/security`) },
    { name: 'git-downloads', methods: ['GET'], net: origins(git).map((origin) => `${origin}/**/info/refs`) },
    // A pattern also covers all beneath it.
    {
      name: 'git-fetches',
      methods: ['POST'],
      net: fetches,
      except: origins(git).map((origin) => `${origin}/**/git-upload-pack/*`),
    },
  ];
  const usable = (patterns: string[]): string[] =>
    [...new Set(patterns)].filter((pattern) => patternProblem('net', pattern) === null);
  // A company's mirror often has a private address.
  return rules.map(({ name, methods, net, except }) => ({
    name,
    effect: 'allow',
    methods,
    private: true,
    net: usable(net),
    ...(except && { except: usable(except) }),
  }));
}

export function downloadRules(registries: Registries): Additions {
  return { purpose: 'Allow downloads from your registries', rules: rulesFor(registries) };
}

/** Plans the edit of the user's own policy that allows these downloads. Gives null where it would add nothing. */
export function planDownloads(folders: Folders, registries: Registries): PlannedEdit | null {
  return planUserPolicy(folders, [downloadRules(registries)]);
}
