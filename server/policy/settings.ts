import type { SecretSpec } from '../../policy-schema/schema';
import { type Audit, AUDITS, type Level, LEVELS } from '../protocol/decision';
import type { Limits } from '../protocol/sandbox-plan';
import type { Settings } from './layer';

const MINUTE = 60_000;
const MIB = 2 ** 20;
const GIB = 2 ** 30;

const DEFAULT_LIMITS: Limits = {
  time: 30 * MINUTE,
  cpu: 120 * MINUTE,
  memory: 8 * GIB,
  processes: 4096,
  disk: 16 * GIB,
  output: 64 * MIB,
};

/** Times are in milliseconds, and sizes in bytes. */
export interface PolicySettings {
  reviewTimeout: number;
  requiredLevel: Level;
  sandbox: { env: string[]; ports: number[]; sockets: string[]; limits: Limits };
  /** The limits that some layer states. The others are defaults. */
  statedLimits: Partial<Limits>;
  secrets: SecretSpec[];
  trace: { audit: Audit; redact: string[]; keep: number; size: number; otlp: string | null };
}

/** Joins the layers' settings. Where only one value can hold, the earlier layer's does. */
export function joinSettings(layers: Settings[]): PolicySettings {
  const all = <Value>(pick: (layer: Settings) => Value[] | Value | undefined): Value[] => [
    ...new Set(layers.flatMap((layer) => pick(layer) ?? [])),
  ];
  const least = (values: number[], unstated: number): number =>
    values.length ? Math.min(...values) : unstated;
  const most = (values: number[], unstated: number): number =>
    values.length ? Math.max(...values) : unstated;

  const statedLimits: Partial<Limits> = {};
  for (const key of Object.keys(DEFAULT_LIMITS) as (keyof Limits)[]) {
    const stated = all(({ sandbox }) => sandbox.limits?.[key]);
    if (stated.length > 0) statedLimits[key] = Math.min(...stated);
  }
  const required = all(({ sandbox }) => sandbox.require);
  const secrets = all((layer) => layer.secrets);
  return {
    reviewTimeout: least(
      all(({ review }) => review.timeout),
      30 * MINUTE,
    ),
    requiredLevel: LEVELS.findLast((level) => required.includes(level)) ?? 'checked',
    sandbox: {
      env: all(({ sandbox }) => sandbox.env),
      ports: all(({ sandbox }) => sandbox.ports),
      sockets: all(({ sandbox }) => sandbox.sockets),
      limits: { ...DEFAULT_LIMITS, ...statedLimits },
    },
    statedLimits,
    secrets: secrets.filter((secret) => secret === secrets.find(({ name }) => name === secret.name)),
    trace: {
      audit: AUDITS.findLast((level) => layers.some(({ trace }) => trace.audit === level)) ?? 'none',
      redact: all(({ trace }) => trace.redact),
      keep: most(
        all(({ trace }) => trace.keep),
        90 * 24 * 60 * MINUTE,
      ),
      size: most(
        all(({ trace }) => trace.size),
        GIB,
      ),
      otlp: all(({ trace }) => trace.otlp)[0] ?? null,
    },
  };
}
