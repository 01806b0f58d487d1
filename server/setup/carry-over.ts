// Airlock's answer stands in for an agent's own prompt, so what the user allowed there would ask again. This turns
// those allowances into additions to their own policy. A rule opens a path to commands too, and not only to the
// agent's file tools, so nothing is carried over that may hold credentials.
import { join, relative } from 'node:path';
import type { RuleSpec } from '../../policy-schema/schema';
import type { Allowance } from '../agents/common/setup/agent-setup';
import type { AgentDefinition } from '../agents/definition';
import { patternProblem } from '../policy/matching/patterns';
import { cannotBeSecret, looksLikeSetting } from '../sandbox/environment';
import type { Folders } from '../support/folders';
import { isBeneath } from '../support/paths';
import { oneLine } from '../support/text';
import { canonicalOrSame } from '../workspace/paths/canonical';
import type { Additions } from './user-policy';

/** In the home folder and outside it, these are where programs keep their settings, logins and sockets. */
const PRIVATE_IN_HOME = /^(\.|(Library|AppData|snap)(\/|$))/i;
const PRIVATE_ELSEWHERE = /^\/(private\/)?(etc|proc|sys|dev|run|var|root)(\/|$)/;

export interface CarryOver extends Additions {
  /** A sentence for each reason why something is not carried over, which names those things. */
  left: string[];
}

function mayHoldCredentials(pattern: string, { home }: Folders): boolean {
  if (!/^[~/]/.test(pattern)) return false;
  const names = pattern.split('/');
  const wild = names.findIndex((name) => /[*?]/.test(name));
  const start = names.slice(0, wild < 0 ? undefined : wild).join('/') || '/';
  const written = start.startsWith('~') ? join(home, start.slice(1)) : start;
  return [written, canonicalOrSame(written)].some((path) =>
    [home, canonicalOrSame(home)].some((folder) =>
      isBeneath(folder, path)
        ? PRIVATE_IN_HOME.test(relative(folder, path))
        : path === folder || isBeneath(path, folder) || PRIVATE_ELSEWHERE.test(path),
    ),
  );
}

function whyLeft({ name, meaning }: Allowance, folders: Folders): string | undefined {
  if ('why' in meaning) return meaning.why;
  if ('value' in meaning) {
    return cannotBeSecret(name, meaning.value) || looksLikeSetting(name, meaning.value)
      ? undefined
      : 'Such a variable may hold a secret or change what runs. Add it to `secrets` or `sandbox.env` yourself.';
  }
  const { kind, pattern } = meaning;
  const problem = patternProblem(kind, pattern);
  if (problem) return `In a policy, ${problem}.`;
  return kind !== 'net' && kind !== 'tool' && mayHoldCredentials(pattern, folders)
    ? 'Commands could read credentials there. Allow a narrower folder in your own policy.'
    : undefined;
}

function rulesFor(agent: string, carried: Allowance[]): RuleSpec[] {
  const patterns = (wanted: string): string[] => [
    ...new Set(
      carried.flatMap(({ meaning }) =>
        'kind' in meaning && meaning.kind === wanted ? [meaning.pattern] : [],
      ),
    ),
  ];
  const rules: RuleSpec[] = [
    { name: 'reads', effect: 'allow', read: patterns('read') },
    { name: 'edits', effect: 'allow', write: patterns('write') },
    { name: 'fetches', effect: 'allow', methods: ['GET', 'HEAD'], net: patterns('net') },
    { name: 'tools', effect: 'allow', tool: patterns('tool') },
  ];
  return rules.map((rule) => ({ ...rule, name: `${agent}-${rule.name}`, when: { agents: [agent] } }));
}

export function carryOver(agent: AgentDefinition, folders: Folders, workspace: string): CarryOver {
  const carried: Allowance[] = [];
  const left = new Map<string, Set<string>>();
  for (const allowance of agent.allowances?.(folders, workspace) ?? []) {
    const why = whyLeft(allowance, folders);
    if (why) left.set(why, (left.get(why) ?? new Set<string>()).add(allowance.name));
    else carried.push(allowance);
  }
  return {
    purpose: `Carry over what you allow in ${agent.title}`,
    rules: rulesFor(agent.name, carried),
    variables: carried.flatMap(({ name, meaning }) =>
      'value' in meaning && !cannotBeSecret(name, meaning.value) ? [name] : [],
    ),
    left: [...left].map(
      ([why, names]) =>
        `Not carried over from ${agent.title}: ${oneLine([...names].join(', '), 500)}. ${why}`,
    ),
  };
}
