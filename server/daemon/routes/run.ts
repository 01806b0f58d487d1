import type { Duplex } from 'node:stream';
import { agents, isRunByAgent } from '../../agents';
import { type Draft, runForCaller } from '../../gate';
import { RUN_PROTOCOL, writeMessage } from '../../protocol/run';
import { serveFrames } from '../run/frames';
import { acceptUpgrade } from '../upgrade';
import { progressIn } from '../../support/progress';
import type { Wiring } from '../wiring';

function wordsInSandbox(agent: string, argv: string[], home: string): string[] {
  return agents.find(({ name }) => name === agent)?.wordsInSandbox?.(argv, home) ?? argv;
}

/** Serves one `airlock run` on the daemon's socket. */
export function serveRun(
  socket: Duplex,
  head: Buffer,
  { gate, progress }: Wiring,
  isCredential: (text: string) => boolean,
  draft?: Draft,
): void {
  acceptUpgrade(socket, RUN_PROTOCOL);
  serveFrames(socket, socket, head, (request, caller) => {
    const attended = request.attended && !isRunByAgent(request.env);
    const isPerson = !draft && isCredential(request.credential ?? '');
    const stopFollowing = progress.follow((work) => {
      if (attended && isPerson)
        writeMessage(socket, { type: 'progress', text: progressIn([request.cwd], work) });
    });
    const result = runForCaller(
      gate,
      { ...request, attended },
      isPerson,
      { ...caller, draft },
      wordsInSandbox,
    );
    return result.finally(stopFollowing);
  });
}
