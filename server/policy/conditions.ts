import { type Access, type Asker, isFileAccess, type Rule } from './rule';
import { matchesWildcard, parseWildcard } from './matching/wildcard';

/** The conditions on who asks, and when. */
export function holdsForAsker({ when }: Rule, asker: Asker): boolean {
  if (!when) return true;
  const minute = asker.time.getHours() * 60 + asker.time.getMinutes();
  const isNow = ({ start, end }: { start: number; end: number }): boolean =>
    start < end ? minute >= start && minute < end : minute >= start || minute < end;
  return (
    fits(
      when.agents?.flatMap((agent) => [agent, `${agent}/*`]),
      asker.agent,
    ) &&
    fits(when.users, asker.user) &&
    fits(when.tasks, asker.task) &&
    (when.labels?.some((label) => asker.labels.includes(label)) ?? true) &&
    (when.hours?.some(isNow) ?? true)
  );
}

function fits(patterns: string[] | undefined, value: string | undefined): boolean {
  return patterns?.some((pattern) => !!value && matchesWildcard(parseWildcard(pattern), value)) ?? true;
}

/** Whether the rule may hold for one file and not for the next, though its patterns cover both. */
export function dependsOnFile({ when }: Rule): boolean {
  return when?.ignored !== undefined || when?.own !== undefined;
}

export function holds(rule: Rule, access: Access, asker: Asker): boolean {
  if (!holdsForAsker(rule, asker) || rule.holds?.(access, asker) === false) return false;
  if (!rule.when || !isFileAccess(access)) return true;
  const { own, ignored } = rule.when;
  if (own !== undefined && own !== asker.owns(access.path)) return false;
  if (ignored === undefined) return true;
  const answer = access.ignored();
  return answer === null ? rule.effect !== 'allow' : answer === ignored;
}
