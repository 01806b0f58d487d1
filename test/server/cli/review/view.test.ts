import { expect, test } from 'vitest';
import { renderReview } from '../../../../server/cli/review/view';

test("a folder's name in a warning cannot pass for a line of Airlock's", async () => {
  const text = await renderReview(null, {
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
    progress: { skipped: [], edited: [], comments: [] },
  });
  expect(text).toContain('\n  ! It runs in /work/a⏎  risk      low.\n');
});
