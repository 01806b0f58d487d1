// Turns a policy into the plan for one command's sandbox. A sandbox must decide about whole folders before the command
// runs, so a folder counts as closed only where no rule or grant could open anything beneath it.
import { createHash, randomUUID } from 'node:crypto';
import type { FileFilter, SandboxPlan } from '../protocol/sandbox-plan';
import { expandHome, isWithin } from '../support/paths';
import { inTempFolder } from './built-in';
import { dependsOnFile, holdsForAsker } from './conditions';
import { Decider, isAllowance } from './decide';
import type { PathHit } from './matching/path-rules';
import type { Policy } from './policy';
import { type FileAccess, restricts, type Rule } from './rule';
import type { RuleSet } from './matching/rule-set';
import { isInside } from './site';
import { type FileAction } from '../protocol/decision';

/** Describes a canonical path to the engine. */
export type DescribeFile = (action: FileAction, path: string, isFolder: boolean) => FileAccess;

/** `reveal` holds canonical paths that are shown although hidden. */
export function makePlan(decider: Decider, describe: DescribeFile, reveal: string[]): SandboxPlan {
  const { policy, asker, scopes } = decider;
  if (!asker.scopes?.length) return policyPlan(decider, describe, reveal);
  const plan = policyPlan(new Decider(policy, { ...asker, scopes: [] }), describe, reveal);

  const isAllowed = (action: FileAction, path: string, where: 'covering' | 'beneath'): boolean =>
    inTempFolder(path, asker) || policy.pool.rules.paths.hits(path, action, where).some(isAllowance);
  function isOutside(action: FileAction, path: string, isFolder: boolean): boolean {
    if (scopes.reach(action, path, isFolder) || isAllowed(action, path, 'covering')) return false;
    const holdsMore = [policy.site.root, asker.tempFolder].some((inner) => inner && isWithin(path, inner));
    return !(isFolder && (holdsMore || isAllowed(action, path, 'beneath')));
  }
  const isWhollyInside = (folder: string): boolean =>
    scopes.cover('read', folder) || isAllowed('read', folder, 'covering');

  return {
    ...plan,
    key: `${plan.key} ${JSON.stringify(asker.scopes)}`,
    readable: plan.readable.filter((path) => !isOutside('read', path, true)),
    writable: plan.writable.filter((path) => !isOutside('read', path, true)),
    hides: (path, isFolder) => isOutside('read', path, isFolder) || plan.hides(path, isFolder),
    mayHideBeneath: (folder) => !isWhollyInside(folder) || plan.mayHideBeneath(folder),
    guards: (folder) => !isWhollyInside(folder) || plan.guards(folder),
    deniesWrite: (path, isFolder) =>
      (isOutside('write', path, isFolder) && isOutside('delete', path, isFolder)) ||
      plan.deniesWrite(path, isFolder),
  };
}

function policyPlan(decider: Decider, describe: DescribeFile, reveal: string[]): SandboxPlan {
  const { policy, asker, grants } = decider;
  const { site, pool, ceiling } = policy;
  const layers = ceiling ? [pool.rules, ceiling.rules] : [pool.rules];
  const shown = reveal.filter((path) => decider.decide(describe('read', path, false)).ceiling !== 'deny');

  const hits = (
    sets: RuleSet[],
    path: string,
    action: FileAction,
    where: 'covering' | 'beneath',
  ): PathHit[] =>
    sets
      .flatMap(({ paths }) => paths.hits(path, action, where))
      .filter(({ rule }) => holdsForAsker(rule, asker));

  function isClosed(action: FileAction, path: string, isFolder: boolean): boolean {
    const access = describe(action, path, isFolder);
    if (action !== 'read') return isDenied(decider, access);
    const { decision, ceiling: bound } = decider.decide(access);
    return decision.effect !== 'allow' && (bound === 'deny' || !shown.some((file) => isWithin(file, path)));
  }

  /** Returns whether all that could be beneath a closed folder is closed too. */
  function staysClosed(action: FileAction, folder: string): boolean {
    const alwaysOpen = [
      site.root,
      site.gitFolder,
      ...site.worktrees,
      asker.tempFolder,
      ...(action === 'read' ? shown : []),
    ];
    if (alwaysOpen.some((path) => path && isWithin(folder, path) && path !== folder)) return false;
    const closes = (rule: Rule): boolean => (action === 'read' ? restricts(rule) : rule.effect === 'deny');
    const here = hits(layers, folder, action, 'covering');
    const below = hits(layers, folder, action, 'beneath');
    const excepted = new Set([...here, ...below].filter((hit) => hit.except).map((hit) => hit.rule));
    const isGranted = hits([grants], folder, action, 'beneath').length > 0;
    const closing = here.filter(({ rule, except }) => !except && closes(rule)).map((hit) => hit.rule);
    if (closing.length > 0) {
      return closing.some(
        (rule) => !excepted.has(rule) && !dependsOnFile(rule) && (rule.effect === 'deny' || !isGranted),
      );
    }
    const opens = ({ rule, except, direct }: PathHit): boolean =>
      !except && !closes(rule) && (rule.effect === 'allow' || (direct && rule.origin !== 'built-in'));
    return !isGranted && !below.some(opens) && !here.some((hit) => opens(hit) && dependsOnFile(hit.rule));
  }

  function mayHideBeneath(folder: string): boolean {
    if (isClosed('read', folder, true) || (folder !== site.root && isWithin(folder, site.root))) return true;
    const here = hits(layers, folder, 'read', 'covering');
    const below = hits(layers, folder, 'read', 'beneath');
    const excepted = new Set(here.filter((hit) => hit.except).map((hit) => hit.rule));
    const isOpenByDefault = isInside(site, folder) && readsByDefault(policy);
    const targets = here.filter(({ rule, except }) => !except && !excepted.has(rule));
    const mayClose = ({ rule }: PathHit): boolean => restricts(rule) || !isOpenByDefault;
    return (
      below.some(({ rule, except }) => !except && restricts(rule) && !excepted.has(rule)) ||
      targets.some((hit) => mayClose(hit) && dependsOnFile(hit.rule)) ||
      (!isOpenByDefault &&
        below.some(
          ({ rule, except }) => except && !restricts(rule) && targets.some((hit) => hit.rule === rule),
        ))
    );
  }

  function guards(folder: string): boolean {
    const here = hits(layers, folder, 'read', 'covering');
    const below = hits(layers, folder, 'read', 'beneath').filter(({ direct }) => direct);
    const excepted = new Set(here.filter((hit) => hit.except).map((hit) => hit.rule));
    return [...here, ...below].some(({ rule }) => restricts(rule) && !excepted.has(rule));
  }

  /** The restricting rules that cover a path, and those of which an exception does. */
  function restrictingRules(path: string): { covering: Rule[]; excepted: Set<Rule> } {
    const here = hits(layers, path, 'read', 'covering');
    const excepted = new Set(here.filter((hit) => hit.except).map((hit) => hit.rule));
    return {
      covering: here.map((hit) => hit.rule).filter((rule) => restricts(rule) && !excepted.has(rule)),
      excepted,
    };
  }
  const isMachineClosed = (ceiling?.defaults.read?.effect ?? 'allow') !== 'allow';
  const holding = layers
    .flatMap(({ paths }) => paths.conditional)
    .filter((rule) => holdsForAsker(rule, asker));
  const restrictions: FileFilter = {
    key: JSON.stringify([policy.hash, site.root, site.worktrees, holding.map((rule) => rule.key)]),
    hides: (path, isFolder) =>
      restrictingRules(path).covering.length > 0 ||
      (isMachineClosed && decider.decide(describe('read', path, isFolder)).ceiling !== 'allow'),
    mayHideBeneath(folder) {
      const { excepted } = restrictingRules(folder);
      const below = hits(layers, folder, 'read', 'beneath');
      return (
        isMachineClosed || below.some(({ rule, except }) => !except && restricts(rule) && !excepted.has(rule))
      );
    },
  };

  const bases = [pool.rules, grants]
    .flatMap(({ paths }) => paths.bases)
    .filter(({ rule, path }) => rule.origin !== 'built-in' && !rule.untrusted && !isInside(site, path))
    .filter(({ rule }) => holdsForAsker(rule, asker));
  const outside = (action: FileAction, paths: string[]): string[] =>
    [...new Set(paths)].filter((path) => !(isClosed(action, path, true) && staysClosed(action, path)));
  const readable = bases.filter(({ rule, action }) => rule.effect === 'allow' && action !== 'delete');
  const writable = bases.filter(
    ({ rule, action }) => rule.effect && rule.effect !== 'deny' && action !== 'read',
  );

  // Windows takes a variable's name in any case.
  const sources = policy.secrets.map(({ from }) => from.env?.toUpperCase());

  return {
    ...policy.sandbox,
    env: policy.sandbox.env.filter((name) => !sources.includes(name.toUpperCase())),
    secretVariables: policy.secrets.flatMap(({ from }) => from.env ?? []),
    restrictions,
    key: planKey(decider, shown),
    readable: outside('read', [
      ...readable.map(({ path }) => path),
      ...shown.filter((path) => !isInside(site, path)),
    ]),
    writable: [
      ...site.worktrees,
      ...outside(
        'write',
        writable.map(({ path }) => path),
      ),
    ],
    forbidden: site.ownFolders,
    hides: (path, isFolder) => isClosed('read', path, isFolder) && (!isFolder || staysClosed('read', path)),
    mayHideBeneath,
    guards,
    deniesWrite: (path, isFolder) =>
      isClosed('write', path, isFolder) && (!isFolder || staysClosed('write', path)),
    sockets: policy.sandbox.sockets.map((path) => expandHome(path, site.home)),
  };
}

/** A sandbox asks about one path at a time, so git is started only where its answer decides. */
function isDenied(decider: Decider, access: FileAccess): boolean {
  const given = (ignored: FileAccess['ignored']): boolean =>
    decider.decide({ ...access, ignored }).decision.effect === 'deny';
  const ifIgnored = given(() => true);
  return ifIgnored === given(() => false) ? ifIgnored : given(() => access.ignored());
}

function readsByDefault({ pool, ceiling }: Policy): boolean {
  return pool.defaults.read?.effect === 'allow' && (ceiling?.defaults.read?.effect ?? 'allow') === 'allow';
}

/** Two plans get the same key only if they are sure to give the same answers. */
function planKey({ policy, asker }: Decider, shown: string[]): string {
  const { site, pool, ceiling } = policy;
  const conditional = [...pool.rules.paths.conditional, ...(ceiling?.rules.paths.conditional ?? [])];
  const holding = conditional.filter((rule) => holdsForAsker(rule, asker));
  // What git ignores and what a session owns can change between any two commands.
  const mayChangeAnyTime = holding.some(
    (rule) =>
      dependsOnFile(rule) &&
      (rule.effect === 'allow' ? !readsByDefault(policy) && (rule.read ?? rule.write) : rule.effect),
  );
  const spent = holding.filter(({ key, limit }) => limit && asker.used(key, limit.per) >= limit.count);
  const parts = [
    [policy.hash, site.root, site.worktrees, shown, asker.halt, mayChangeAnyTime && randomUUID()],
    [holding, spent].map((rules) => rules.map((rule) => rule.key)),
    asker.grants.map(({ action, pattern }) => [action, pattern]),
  ];
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}
