// Finds the path patterns that do nothing in this workspace, although they were evidently meant to.
import { join } from 'node:path';
import { oneLine } from '../../../support/text';
import { statedDefault } from '../../layer';
import { escapePath } from '../../matching/path-pattern';
import { actionsOf, restricts, type Rule, targetsOf, withoutExcepted } from '../../rule';
import { valueAt } from '../../yaml/values';
import { exceptFrom } from '../fixes';
import type { LayerFacts, Problem } from '../lint';
import { alwaysRestricts } from '../reach';
import { type InLayer, removePattern, respelled, writtenIn } from './problems';
import { FILE_ACTIONS, isFileAction } from '../../../protocol/decision';

/** Such files say nothing about what a folder is for. */
const FOLDER_NOTE = /(^|\/)(readme(\.\w+)?|\.gitkeep|\.keep|\.gitignore|\.ds_store)$/i;

export function* misplacedPaths({ yaml, at, rule, facts }: InLayer): Iterable<Problem> {
  const { files } = facts.known ?? {};
  const [action] = actionsOf(rule);
  if (!files || !action || !isFileAction(action)) return;
  const { pool, site } = facts.policy;
  for (const key of [...FILE_ACTIONS, 'except'] as const) {
    const isException = key === 'except';
    for (const [index, text] of writtenIn(yaml, at, rule, key).entries()) {
      const meant = files.meantBy(text, restricts(rule) && !isException);
      const isNamedAlready = (path: string): boolean =>
        pool.rules.paths
          .hits(join(site.root, path), isException ? action : key, 'covering')
          .some((hit) => hit.rule === rule && hit.except === isException);
      const path = meant?.paths.find((one) => !isNamedAlready(one));
      if (!meant || path === undefined) continue;
      const why = `\`${text}\` matches nothing in this workspace, which has \`${oneLine(path)}\``;
      yield respelled({ yaml, rule }, [...at, key, index], why, meant.pattern);
    }
  }
}

export function* overruledAllowances({ yaml, at, rule, facts, search }: InLayer): Iterable<Problem> {
  const { files } = facts.known ?? {};
  if (rule.effect !== 'allow' || !files || !(rule.read ?? rule.write)) return;
  const denies = (other: Rule): boolean => other.effect === 'deny' && alwaysRestricts(other);
  const amount = targetsOf(rule).length;
  const patterns = (['read', 'write'] as const).flatMap((action) =>
    (rule[action] ?? []).map((text, index) => {
      const covering = search.ruleCovering(action, text, (match) => denies(match.rule));
      return { action, text, index, covering };
    }),
  );
  // Where that goes for the whole rule, `never-decides` says it.
  if (search.gaveUp || patterns.every(({ covering }) => covering)) return;
  for (const { action, text, index, covering } of patterns) {
    if (covering && covering.origin !== 'preset') continue;
    // Where reading is allowed anyway, a rule that allows it can only be meant for what is denied.
    const hasOtherUse = [rule.label, rule.audit, rule.limit].some(Boolean) || /^(\.|\*)[*/]*$/.test(text);
    const needsAll =
      action === 'write' || hasOtherUse || statedDefault(facts.layer, 'read')?.effect !== 'allow';
    const found = covering
      ? { denial: covering, what: 'all of this', only: undefined }
      : deniedFile(rule, action, files.filesNear(text), facts, denies, needsAll);
    if (!found || files.gaveUp) continue;
    const { denial, what, only } = found;
    const isInherited = valueAt(yaml.value, ['extends']) !== undefined;
    yield {
      message: `rule \`${denial.name}\` denies ${what}, and no \`allow\` lifts a denial; an exception to that rule does`,
      range: yaml.rangeOf([...at, action, index]),
      fix: isInherited
        ? exceptFrom(yaml, denial.name, only === undefined ? text : escapePath(only))
        : removePattern(yaml, at, [action, index], amount),
    };
  }
}

interface Overruling {
  denial: Rule;
  what: string;
  /** The file that is denied, where others are not. */
  only?: string;
}

/** Finds a file that the rule names and another denies. With `needsAll`, it finds none unless all are denied. */
function deniedFile(
  rule: Rule,
  action: 'read' | 'write',
  paths: Iterable<string>,
  { policy: { pool, site } }: LayerFacts,
  denies: (other: Rule) => boolean,
  needsAll: boolean,
): Overruling | undefined {
  let found: Overruling | undefined;
  for (const path of paths) {
    const rules = withoutExcepted(pool.rules.paths.hits(join(site.root, path), action, 'covering')).map(
      (it) => it.rule,
    );
    if (!rules.includes(rule) || FOLDER_NOTE.test(path)) continue;
    // A denial that a person wrote inside their own allowance is how a part is carved out.
    const denial = rules.find((other) => denies(other) && other.origin === 'preset');
    if (!denial && needsAll) return undefined;
    if (!denial) continue;
    found ??= {
      denial,
      what: `${needsAll ? 'each file here, such as ' : ''}\`${oneLine(path)}\``,
      only: needsAll ? undefined : path,
    };
    if (!needsAll) break;
  }
  return found;
}
