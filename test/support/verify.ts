import { expect } from 'vitest';
import { POLICY } from './hooks';
import { airlockBin, useWorld } from './world';

export const policyText = (policy) =>
  JSON.stringify({ version: 1, extends: ['airlock:recommended'], ...policy });

/** A world whose workspace has this trusted policy, on top of the recommended one. */
export async function useTrusted(policy, files = {}) {
  const world = useWorld({ [POLICY]: policyText(policy), ...files });
  expect(await world.airlock(['policy', 'trust', '--yes'])).toMatchObject({ status: 0 });
  return world;
}

/** Runs the probes that `expected` names, and compares each one's result and the exit status. */
export async function expectResults(world, expected, { bin = airlockBin, env = {}, flags = [] } = {}) {
  const only = Object.keys(expected).filter((id) => id !== 'level');
  const args = [bin, 'verify', '--json', '--only', only.join(), ...flags];
  const { status, stdout, stderr } = await world.start(process.execPath, args, { env }).done;
  expect(stdout, stderr).not.toBe('');
  const report = JSON.parse(stdout);
  const results = Object.fromEntries(report.probes.map(({ id, result }) => [id, result]));
  const details = report.probes.flatMap(({ detail }) => detail ?? []).join('\n');
  expect(results, details).toEqual({ level: 'passed', ...expected });
  expect(status).toBe(Object.values(results).every((result) => result === 'passed') ? 0 : 1);
  return report;
}

export const all = (result, ...ids) => Object.fromEntries(ids.map((id) => [id, result]));
