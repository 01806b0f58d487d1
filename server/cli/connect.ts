import { DaemonClient } from '../client/daemon-client';
import { findFolders } from '../support/folders';

/** Does some work as a reviewer, starting the daemon where none runs. */
export async function withDaemon<Result>(work: (client: DaemonClient) => Promise<Result>): Promise<Result> {
  const client = await DaemonClient.connect(findFolders().state);
  try {
    return await work(client);
  } finally {
    client.close();
  }
}
