import { auditOf, fullest } from '../policy/audit';
import type { Decider } from '../policy/decide';
import type { FileAccess } from '../policy/rule';
import type { Audit } from '../protocol/decision';
import { analyse } from '../shell/analyse';
import { lineFiltersIn } from './pipelines';

/**
 * Says how much of a command is recorded. Its text and its output are one whole, so less is recorded only where that
 * holds for each simple command. Otherwise a quiet program could take any other off the record with it.
 */
export function auditOfCommand({ policy, asker }: Decider, text: string, operands: FileAccess[]): Audit {
  const analysis = analyse(text);
  if ('limit' in analysis || analysis.evaluatesText) return 'full';
  const filters = lineFiltersIn(analysis);
  const levels = analysis.commands.flatMap((command) => {
    const level = auditOf(policy, asker, { action: 'run', command });
    // `cd` does nothing by itself, and `| tail` only passes on what it is given.
    const isIdle = command.needsNoRule || (filters.has(command) && analysis.commands.length > filters.size);
    return isIdle && !level ? [] : [level];
  });
  // What `cat FILE` prints is the file, so a lone command that no rule speaks of is recorded as its files are.
  const isLone = levels.length === 1 && levels[0] === undefined;
  const counted = isLone ? operands.map((file) => auditOf(policy, asker, file)) : levels;
  return fullest(counted.map((level) => level ?? 'full')) ?? 'full';
}
