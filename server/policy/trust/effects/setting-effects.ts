import { LEVELS, type PolicyEffects } from '../../../protocol/decision';
import type { Limits } from '../../../protocol/sandbox-plan';
import type { PolicySettings } from '../../settings';
import { settingChanges } from '../loosens';

/** Says what changes in the settings of all layers together. Traces and timeouts give an agent nothing. */
export function describeSettings(before: PolicySettings, after: PolicySettings): PolicyEffects {
  const { redact, keep, size, otlp, reviewTimeout, ...opened } = settingChanges(before, after);
  const dropped = (key: 'env' | 'ports' | 'sockets'): (string | number)[] =>
    before.sandbox[key].filter((value) => !after.sandbox[key].some((kept) => kept === value));
  const limits = Object.keys(after.sandbox.limits) as (keyof Limits)[];
  const needsMore = LEVELS.indexOf(after.requiredLevel) > LEVELS.indexOf(before.requiredLevel);
  return {
    loosens: Object.values(opened).flat(),
    tightens: [
      ...dropped('env').map((name) => `Commands are no longer given your variable ${name}.`),
      ...dropped('ports').map((port) => `Port ${port} of the sandbox no longer opens on this machine.`),
      ...dropped('sockets').map((path) => `Commands can no longer reach the socket ${path}.`),
      ...limits
        .filter((key) => after.sandbox.limits[key] < before.sandbox.limits[key])
        .map((key) => `The limit on a command's ${key} falls.`),
      ...(needsMore ? [`Commands are denied below level ${after.requiredLevel}.`] : []),
    ],
    alsoChanges: [
      ...[redact, keep, size, otlp, reviewTimeout].flat(),
      ...(after.reviewTimeout < before.reviewTimeout ? ['A review is denied sooner.'] : []),
    ],
  };
}
