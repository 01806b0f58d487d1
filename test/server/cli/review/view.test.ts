import { expect, test, vi } from 'vitest';
import { showReview } from '../../../../server/cli/review/view';
import { print } from '../../../../server/cli/output';

vi.mock('../../../../server/cli/output');

test("a folder's name in a warning cannot pass for a line of Airlock's", async () => {
  await showReview(null, {
    id: 'review-1',
    agent: 'codex',
    action: 'run',
    target: 'git push',
    workspace: '/work',
    reason: 'It runs on the host.',
    risk: 'high',
    expires: '2026-03-01T09:30:00Z',
    warnings: ['It runs in /work/a\n  risk      low.'],
    connections: [],
    remember: [],
    files: [],
  });
  expect(print).toHaveBeenLastCalledWith('  ! It runs in /work/a⏎  risk      low.');
});
