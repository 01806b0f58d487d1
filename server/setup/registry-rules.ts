import { readFileSync, realpathSync } from 'node:fs';
import { isMap, isSeq, parseDocument, YAMLSeq } from 'yaml';
import type { RuleSpec } from '../../policy-schema/schema';
import { userPolicyPath } from '../config/files';
import { NEW_USER_POLICY } from '../config/starter';
import { patternProblem } from '../policy/matching/patterns';
import type { PlannedEdit } from '../protocol/status';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import type { Registries } from './registries';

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

/** Plans the edit of the user's own policy that allows these downloads. Gives null where it would add nothing. */
export function planDownloads(folders: Folders, registries: Registries): PlannedEdit | null {
  const named = userPolicyPath(folders);
  const path = unlessMissing(() => realpathSync(named)) ?? named;
  const before = unlessMissing(() => readFileSync(path, 'utf8')) ?? null;
  const document = parseDocument(before ?? NEW_USER_POLICY);
  if (document.errors.length > 0 || !isMap(document.contents)) {
    throw new Refusal(`${path} has errors; \`airlock policy lint\` shows them`);
  }
  // A single value may stand for a list.
  const asList = (node: unknown): YAMLSeq =>
    isSeq(node) ? node : Object.assign(new YAMLSeq(), { items: node ? [node] : [] });
  const rules = asList(document.get('rules'));
  let added = false;
  for (const rule of rulesFor(registries)) {
    const known = rules.items.filter(isMap).find((item) => item.get('name') === rule.name);
    const missing = (key: 'net' | 'except'): string[] => {
      const listed = asList(known?.get(key)).toJSON();
      return (rule[key] ?? []).filter((pattern) => !listed.includes(pattern));
    };
    // A rule whose effect the user has changed is left alone.
    if (missing('net').length === 0 || (known && known.get('effect') !== 'allow')) continue;
    added = true;
    const created = document.createNode({
      ...rule,
      methods: document.createNode(rule.methods, { flow: true }),
    });
    if (!known) rules.items.push(created);
    for (const key of ['net', 'except'] as const) {
      if (!known || !rule[key]) continue;
      const list = asList(known.get(key));
      list.items.push(...missing(key));
      known.set(key, list);
    }
  }
  if (!added) return null;

  rules.flow = false;
  document.set('rules', rules);
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  const after =
    (before?.startsWith('\uFEFF') ? '\uFEFF' : '') +
    (before?.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text);
  return { path, purpose: 'Allow downloads from your registries', before, after };
}
