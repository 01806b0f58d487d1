import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Verdict } from '../../judge/judge';
import { escapePath } from '../../policy/matching/path-pattern';
import { getOrCreate } from '../../policy/matching/wildcard';
import { namesInside } from '../../policy/site';
import { freeName, type NewRule } from '../../policy/yaml/add-rules';
import { type Action, ACTIONS, type GrantScope, isFileAction } from '../../protocol/decision';
import { methodOf } from '../../protocol/language';
import { unlessMissing } from '../../support/errors';
import { count } from '../../support/text';
import type { Candidate } from '../candidate';
import type { PastAccess, PastCall } from '../history';
import type { Verdicts } from '../replay';
import { isWritable, namesIn, partsOf, urlPattern, widensAsRule } from './rule-patterns';
import { generalise, isScratch } from './suggested-paths';

export interface Suggestion extends NewRule {
  /** How many of the approved calls needed it. */
  calls: number;
  /** Those of its patterns that are folders, each with how many approved files it stands for. */
  folders?: Record<string, number>;
}

/** One thing that a person was asked about, with the narrowest pattern for it. */
interface Answered extends GrantScope {
  call: PastCall;
  /** For a file, its path from the workspace's root. */
  path?: string;
  methods?: string[];
}

const NOUNS: Record<Action, string> = {
  read: 'reads',
  write: 'writes',
  delete: 'deletions',
  run: 'commands',
  net: 'hosts',
  tool: 'tools',
  delegate: 'subagents',
};
const READING_METHODS = ['GET', 'HEAD'];

/**
 * `allow` rules for what a person approved and the candidate would still ask about by default.
 * What a rule asks about is left out, since no `allow` beats it, and so is what a person has also denied.
 */
export function suggestRules(candidate: Candidate, verdicts: Verdicts): Suggestion[] {
  const { approved, denied } = answersIn(candidate, verdicts);
  const taken = namesIn(candidate);
  return ACTIONS.flatMap((action) => {
    const own = approved.filter((one) => one.action === action);
    // A rule on writing covers deleting too, and the other way round a denied write says no to the file.
    const against = denied.filter(
      (one) => one.action === action || (isFileAction(action) && action !== 'read' && one.path),
    );
    const fitted = isFileAction(action) ? fitFiles(candidate, own, against) : fitOthers(own, against);
    const groups = new Map<string, Answered[]>();
    for (const one of fitted.filter((each) => isWritable(each) && !widensAsRule(each)))
      getOrCreate(groups, one.methods?.join() ?? '', () => []).push(one);
    return [...groups.values()].map((group) => suggestionOf(action, group, taken));
  });
}

export function describeSuggestion({ name, calls, folders = {} }: Suggestion): string {
  const wider = Object.entries(folders).map(
    ([folder, files]) =>
      ` \`${folder}\` covers the whole folder, in which ${count(files, 'file')} had approvals.`,
  );
  return `\`${name}\` is from ${count(calls, 'approved call')}.${wider.join('')}`;
}

function answersIn(candidate: Candidate, verdicts: Verdicts): Record<'approved' | 'denied', Answered[]> {
  const answers = { approved: [] as Answered[], denied: [] as Answered[] };
  for (const [access, verdict] of verdicts) {
    const { call, outcome } = access;
    if (!call.answer) continue;
    for (const part of partsOf(verdict)) {
      const answered =
        part.effect === 'ask' && part.rule === null ? answeredOf(candidate, access, part) : null;
      if (answered) answers[outcome === 'denied' ? 'denied' : call.answer].push(answered);
    }
  }
  return answers;
}

function answeredOf({ site }: Candidate, access: PastAccess, { grant, resolved }: Verdict): Answered | null {
  const { call, target } = access;
  // No rule could spare the review of a PowerShell command.
  if (!grant || (access.action === 'run' && call.shell === 'powershell')) return null;
  if (resolved) return { ...grant, call, path: namesInside(site, resolved)?.join('/') };
  const method = grant.action === 'net' ? methodOf(call, access) : undefined;
  if (!method) return { ...grant, call };
  // A yes to reading a page is one to reading the site. A yes to sending something holds for that path alone.
  if (READING_METHODS.includes(method)) return { ...grant, call, methods: READING_METHODS };
  return { ...grant, call, pattern: urlPattern(target) ?? '', methods: [method] };
}

function fitOthers(approved: Answered[], denied: Answered[]): Answered[] {
  const keyOf = ({ pattern, methods }: Answered): string => `${methods?.join()} ${pattern}`;
  const hostOf = ({ action, pattern }: Answered): string => {
    if (action !== 'net' || !URL.canParse(pattern) || !pattern.includes('://')) return pattern;
    const { hostname, port, protocol } = new URL(pattern);
    return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  };
  const [keys, hosts] = [new Set(denied.map(keyOf)), new Set(denied.map(hostOf))];
  const deniedWhole = new Set(denied.filter(({ methods }) => !methods).map(hostOf));
  const left = approved.filter((one) =>
    one.methods ? !keys.has(keyOf(one)) && !deniedWhole.has(hostOf(one)) : !hosts.has(one.pattern),
  );
  const whole = new Set(left.filter(({ methods }) => !methods).map(hostOf));
  return left.filter((one) => !one.methods || !whole.has(hostOf(one)));
}

function fitFiles({ workspace }: Candidate, approved: Answered[], denied: Answered[]): Answered[] {
  const kinds = new Map<string, 'file' | 'folder' | 'gone'>();
  const kindOf = (path: string): string =>
    getOrCreate(kinds, path, () => {
      const stats = unlessMissing(() => lstatSync(join(workspace.root, path)));
      return stats ? (stats.isDirectory() ? 'folder' : 'file') : 'gone';
    });
  const refused = new Set(denied.flatMap(({ path }) => path ?? []));
  const holders = new Set(approved.map(({ path = '' }) => dirname(path)));
  // A file that was written and is gone was scratch work. One that was deleted is gone as a matter of course.
  const counted = approved.filter(({ action, path }) => {
    if (!path || refused.has(path) || holders.has(path) || isScratch(path)) return false;
    return kindOf(path) === 'file' || (action === 'delete' && kindOf(path) === 'gone');
  });
  const general = generalise([...new Set(counted.flatMap(({ path }) => path ?? []))], [...refused]);
  return counted.flatMap((one) => {
    const path = general.get(one.path ?? '') ?? '';
    if (kindOf(path) === 'gone') return [];
    return path === one.path
      ? one
      : { ...one, pattern: `${escapePath(path).replace(/^[A-Za-z]:/, './$&')}/` };
  });
}

function suggestionOf(action: Action, group: Answered[], taken: Set<string>): Suggestion {
  const methods = group[0]?.methods;
  const noun =
    methods && methods !== READING_METHODS ? `${methods.join('-').toLowerCase()}-requests` : NOUNS[action];
  const name = freeName(`approved-${noun}`, taken);
  taken.add(name);
  const folders = new Map<string, Set<string>>();
  for (const { pattern, path } of group)
    if (path && pattern.endsWith('/')) getOrCreate(folders, pattern, () => new Set()).add(path);
  return {
    name,
    effect: 'allow',
    action,
    patterns: [...new Set(group.map(({ pattern }) => pattern))].sort(),
    ...(methods && { methods }),
    calls: new Set(group.map(({ call }) => call)).size,
    ...(folders.size > 0 && {
      folders: Object.fromEntries([...folders].map(([one, { size }]) => [one, size])),
    }),
  };
}
