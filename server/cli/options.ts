import { InvalidArgumentError, Option } from 'commander';
import { duration } from '../../policy-schema/values';
import { breakTime } from '../protocol/grants';

export function parseDuration(text: string): number {
  const lasts = duration.safeParse(text).data;
  if (lasts === undefined) throw new InvalidArgumentError('Give a length of time, such as 90s, 10m or 2h.');
  return lasts;
}

export function parseBreak(text: string): number {
  const { data, error } = breakTime.safeParse(parseDuration(text));
  if (error) throw new InvalidArgumentError(`That will not do: ${error.issues[0]?.message}.`);
  return data;
}

/** Collects the values of an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** An option with a fixed set of values, in any letter case. */
export function choice(flags: string, description: string, values: readonly string[]): Option {
  const option = new Option(flags, description).choices(values);
  const check = option.parseArg?.bind(option);
  return option.argParser((text) => check?.(text.trim().toLowerCase(), ''));
}
