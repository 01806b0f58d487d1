import { expect, onTestFinished, test } from 'vitest';
import { ownRules } from '../../../../server/agents/claude-code/rules';
import { CLAUDE_MANAGED } from '../../../../server/agents/claude-code/settings';
import { useWorld } from '../../../support/world';

test.for(['managed-settings.json', 'managed-settings.d/10-releases.json'])(
  "an administrator's rule in %s is applied",
  (name) => {
    const world = useWorld({
      [`~/managed/${name}`]: JSON.stringify({ permissions: { deny: ['Bash(npm publish)'] } }),
    });
    const real = CLAUDE_MANAGED.splice(0, Infinity, world.path('~/managed'));
    onTestFinished(() => void CLAUDE_MANAGED.splice(0, Infinity, ...real));
    expect(ownRules(undefined, world.workspace, world.home)).toMatchObject([
      { action: 'run', patterns: ['npm publish'] },
    ]);
  },
);
