import { onTestFinished, vi } from 'vitest';

/** Attaches to the world's daemon as an editor does. */
export async function useReviewer(world) {
  const client = await world.connect();
  onTestFinished(() => client.close());
  await client.request('client/attach', { folders: [world.workspace], reviewer: true });
  const list = async (kept = false) =>
    (await client.request('review/list', { kept })).filter((one) => one.kept === kept);

  return {
    client,
    list,
    /** The oldest review, once `amount` wait. */
    next: (amount = 1, timeout = 60_000) =>
      vi.waitUntil(async () => (await list()).length >= amount && (await list())[0], {
        timeout,
        interval: 20,
      }),
    approve: ({ id, revision }, more = {}) => client.request('review/approve', { id, revision, ...more }),
    deny: ({ id }, reason?) => client.request('review/deny', { id, reason }),
    diff: ({ id }, path) => client.request('review/file', { id, path }),
  };
}

/** For `approve`: lands exactly `content` at `path`. */
export const replacing = (path, content) => ({
  replace: [{ path, content: { base64: Buffer.from(content).toString('base64') } }],
});
