import { chmodSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { clearStaleSandboxes, markOwner } from '../../../../server/sandbox/linux/stale-sandboxes';
import { needs, requires } from '../../../support/machine';
import { useWorld } from '../../../support/world';

describe('stale sandbox folders', () => {
  requires(needs.file('/proc/self/stat'));

  it('go, though the number of their process is in use again; those of a running daemon stay', async () => {
    const world = useWorld({
      'all/alive/tmp/a': '',
      'all/dead/owner': `${process.pid} 1`,
      'all/dead/shut/a': '',
      'all/unmarked/tmp/a': '',
    });
    markOwner(world.path('all/alive'));
    chmodSync(world.path('all/dead/shut'), 0);
    expect(await clearStaleSandboxes(world.path('all'))).toEqual([]);
    expect(readdirSync(world.path('all'))).toEqual(['alive']);
  });
});
