import { openMcpLink } from '../../client/mcp-link';
import { ENDED, LINE, LOG, type McpOpening, messageLines, notify } from '../../protocol/mcp';
import { Refusal } from '../../support/errors';
import { fromAirlock, visible } from '../../support/text';
import { say } from '../output';

/** Joins stdio to a server that the daemon runs, and gives the status to exit with. */
export function relayServer(state: string, opening: McpOpening): Promise<number> {
  return new Promise((resolve, reject) => {
    async function passInput(): Promise<number> {
      const link = await openMcpLink(state, opening, (fresh) => {
        fresh.onNotification(LINE, ({ line }) => void process.stdout.write(`${line}\n`));
        fresh.onNotification(LOG, ({ text }) => void process.stderr.write(visible(text)));
        fresh.onNotification(ENDED, ({ status, why }) => {
          say(fromAirlock(why));
          resolve(status);
        });
        fresh.onDispose(() =>
          setImmediate(() =>
            reject(new Refusal('the daemon stopped, and the server with it. Restart the MCP server.')),
          ),
        );
      });
      for await (const line of messageLines(process.stdin)) await notify(link, LINE, { line });
      return 0;
    }
    passInput().then(resolve, reject);
  });
}
