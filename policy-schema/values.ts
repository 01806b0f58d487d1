import * as z from 'zod';

export const MAX_PATTERN_LENGTH = 1024;

const DURATION_UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const SIZE_UNITS = {
  B: 1,
  KB: 1e3,
  MB: 1e6,
  GB: 1e9,
  TB: 1e12,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  TiB: 2 ** 40,
};

/** A list, for which a single value will do. */
export function list<Item extends z.ZodType>(item: Item, least = 0): z.ZodType<z.output<Item>[]> {
  return z.preprocess(
    (value) => (value === null ? [] : Array.isArray(value) ? value : [value]),
    z.array(item).min(least, 'needs at least one value'),
  );
}

/** One of a few words, in any letter case. */
export function word<const Word extends string>(...words: Word[]): z.ZodType<Word> {
  const spell = (typed: string): string =>
    words.find((known) => known.toLowerCase() === typed.trim().toLowerCase()) ?? typed;
  return z.preprocess((value) => (typeof value === 'string' ? spell(value) : value), z.enum(words));
}

export const text = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(MAX_PATTERN_LENGTH, `is longer than ${MAX_PATTERN_LENGTH} characters`);

/** Text that YAML may have read as a number or as true or false, such as a folder named 2024. */
export const pattern = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  text,
);

function quantity(units: Record<string, number>, advice: string): z.ZodType<number> {
  const factors = new Map(Object.entries(units).map(([unit, factor]) => [unit.toLowerCase(), factor]));
  const anyCase = [...factors.keys()].map((unit) => unit.replace(/./g, (c) => `[${c}${c.toUpperCase()}]`));
  return z
    .string(advice)
    .trim()
    .regex(new RegExp(`^\\d{1,9}(\\.\\d+)? *(${anyCase.join('|')})$`), advice)
    .transform((value) => {
      const unit = value.replace(/^[\d. ]+/, '').toLowerCase();
      return Math.round(Number.parseFloat(value) * (factors.get(unit) ?? 0));
    })
    .refine((amount) => amount > 0, 'must be more than zero');
}

/** This is in milliseconds. */
export const duration = quantity(DURATION_UNITS, 'must be a length of time, such as `90s`, `30m` or `7d`');
/** This is in bytes. */
export const size = quantity(SIZE_UNITS, 'must be a size, such as `512MiB` or `4GiB`');

const CLOCK = '(([01]?\\d|2[0-3]):[0-5]\\d|24:00)';
const HOURS_ADVICE = 'must be a span of local time, such as `"09:00-18:00"`';

/** This is in minutes after midnight. */
export const hours = z
  .string(HOURS_ADVICE)
  .trim()
  .regex(new RegExp(`^${CLOCK} *- *${CLOCK}$`), HOURS_ADVICE)
  .transform((value) => {
    const [startHour = 0, startMinute = 0, endHour = 0, endMinute = 0] = value.split(/[:-]/).map(Number);
    return { start: startHour * 60 + startMinute, end: endHour * 60 + endMinute };
  })
  .refine(({ start, end }) => start !== end, 'starts when it ends, so it never holds');

const CLOCK_ADVICE = 'must be a time of day, such as `"23:30"`';

/** This is in minutes after midnight. */
export const clock = z
  .string(CLOCK_ADVICE)
  .trim()
  .regex(new RegExp(`^${CLOCK}$`), CLOCK_ADVICE)
  .transform((value) => value.split(':').reduce((minutes, part) => minutes * 60 + Number(part), 0));

export type Period = 'min' | 'hour' | 'session';
const RATE_ADVICE = 'must be a rate, such as `30/min`, `100/hour` or `5/session`';

export const rate = z.preprocess(
  (value) => (typeof value === 'string' ? value.toLowerCase().replaceAll(' ', '') : value),
  z
    .string(RATE_ADVICE)
    .regex(/^\d{1,9}\/(min|hour|session)$/, RATE_ADVICE)
    .transform((value) => ({ count: Number.parseInt(value), per: value.replace(/^\d+\//, '') as Period })),
);
