import { History } from '../../language/history';
import { flipsIn, rejudge } from '../../language/replay';
import { readSavedCalls } from '../../language/saved-calls';
import type { Flip } from '../../protocol/language';
import { getOrCreate } from '../../policy/matching/wildcard';
import { count, oneLine } from '../../support/text';
import type { Query } from '../../trace/find';
import { describeDecider, EXIT, print, printJson, say } from '../output';
import { usableCandidate } from './candidates';

export type ReplayOptions = Query & { calls?: string; json?: boolean };

function describeFlip({ effect, action, target, now }: Flip): string {
  return `${effect.padEnd(5)} -> ${now.effect.padEnd(5)}  ${action} ${oneLine(target, 120)}  (${describeDecider(now)})`;
}

export async function replay(
  file: string | undefined,
  { calls, json, ...query }: ReplayOptions,
): Promise<void> {
  const candidate = usableCandidate(file);
  const { root } = candidate.workspace;
  const accesses = calls
    ? readSavedCalls(calls, root, query)
    : new History(candidate.surroundings.folders.state, root, query).accesses();
  const policy = candidate.inPlace();
  const verdicts = await rejudge(candidate, policy, accesses);
  const flips = [...flipsIn(verdicts, policy).values()];
  if (flips.length > 0) process.exitCode = EXIT.finding;
  if (json) return flips.forEach(printJson);

  const alike = new Map<string, Flip[]>();
  for (const flip of flips) getOrCreate(alike, describeFlip(flip), () => []).push(flip);
  for (const [line, { length }] of alike) print(length > 1 ? `${line}  ${length} times` : line);
  say(`${flips.length.toLocaleString('en')} of ${count(verdicts.size, 'past decision')} would flip.`);
}
