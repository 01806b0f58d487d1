import { join } from 'node:path';
import { type Action, type Level, LEVELS } from '../../protocol/decision';
import { isWithin } from '../../support/paths';
import { INTERPRETER } from '../command-grants';
import { parseCommandPattern } from '../matching/command-pattern';
import { literalNames, parsePathPattern } from '../matching/path-pattern';
import { actionsOf, isFileAction, restricts, type Rule } from '../rule';
import type { Site } from '../site';
import type { Fix, FixableFinding, KeyPath, YamlFile } from '../reading/yaml';

/** A warning, at a path from its rule. */
export interface Doubt {
  code: string;
  message: string;
  path: KeyPath;
  part?: 'key';
  fix?: Fix;
}

export function* wideAllowances(rule: Rule, site: Site): Iterable<Doubt> {
  if (rule.effect !== 'allow') return;
  for (const action of actionsOf(rule)) {
    for (const [index, text] of (rule[action] ?? []).entries()) {
      const reach = wideReach(rule, action, text, site);
      if (reach) yield { code: 'wide-allow', message: `this allows ${reach}`, path: [action, index] };
    }
  }
}

function wideReach(rule: Rule, action: Action, text: string, site: Site): string | null {
  if (isFileAction(action)) {
    if (!/^[~/{]/.test(text)) return null;
    const coversHome = parsePathPattern(text).some(({ start, segments }) => {
      const names = literalNames(segments);
      const isAll = segments.slice(names.length).every((segment) => segment === '**' || segment.glob === '*');
      return (
        start !== 'workspace' &&
        isAll &&
        isWithin(join(start === 'home' ? site.home : '/', ...names), site.home)
      );
    });
    return coversHome ? 'the whole home folder, with every credential that no other rule denies' : null;
  }
  if (action === 'net')
    return /^(\w+:\/\/)?\*(:\d+)?\/?\**$|^[^/]+\/0$/.test(text) ? 'sending data to any host' : null;
  if (action === 'tool') return /^\*(\/\*)?$/.test(text) ? 'every tool of every server' : null;
  if (action !== 'run') return null;
  if (text === '*') return `every command, even ${rule.host ? 'on the host' : 'where there is no sandbox'}`;
  const runsCode = rule.host && INTERPRETER.test(parseCommandPattern(text).baseName.join(''));
  return runsCode
    ? 'any code on the host, with your credentials: an agent chooses what an interpreter runs'
    : null;
}

export function* beyondLevel(rule: Rule, level: Level): Iterable<Doubt> {
  if (level === 'staged' || !restricts(rule)) return;
  for (const action of actionsOf(rule)) {
    const isUnseen = level === 'checked' && (action === 'read' || action === 'net');
    const isLate =
      (action === 'write' || action === 'delete') && (level === 'checked' || rule.effect === 'ask');
    if (!isUnseen && !isLate) continue;
    const gap = isUnseen
      ? `nothing holds a running command to this \`${action}\` rule`
      : "a command's writes land first, and this rule can only have them put back";
    const message = `commands run at level ${level} here, where ${gap}; \`airlock doctor\` says why`;
    return yield { code: 'beyond-level', message, path: [action], part: 'key' };
  }
}

/** A level that this machine does not reach denies every command. */
export function lintRequiredLevel(
  yaml: YamlFile,
  required: Level | undefined,
  level: Level,
): FixableFinding[] {
  if (!required || LEVELS.indexOf(required) <= LEVELS.indexOf(level)) return [];
  const message = `commands run at level ${level} here, so all are denied; \`airlock doctor\` says why`;
  const range = yaml.rangeOf(['sandbox', 'require']);
  return [{ file: yaml.file, range, severity: 'warning', code: 'beyond-level', message }];
}
