import type { Duplex } from 'node:stream';
import { agents } from '../../agents';
import { type Draft, type Gate, runForCaller } from '../../gate';
import { RUN_PROTOCOL, type RunRequest } from '../../protocol/run';
import { serveFrames } from '../run/frames';
import { acceptUpgrade } from '../upgrade';

/** Several agents set this variable for their commands, beside any of their own. */
const COMMON_AGENT_VARIABLE = 'AI_AGENT';

/** The terminal of a command that an agent runs is not the person's, so no review may be answered there. */
function isRunByAgent({ env }: RunRequest): boolean {
  return [COMMON_AGENT_VARIABLE, ...agents.flatMap((agent) => agent.commandVariables)].some(
    (name) => name in env,
  );
}

function wordsInSandbox(agent: string, argv: string[], home: string): string[] {
  return agents.find(({ name }) => name === agent)?.wordsInSandbox?.(argv, home) ?? argv;
}

/** Serves one `airlock run` on the daemon's socket. */
export function serveRun(
  socket: Duplex,
  head: Buffer,
  gate: Gate,
  isCredential: (text: string) => boolean,
  draft?: Draft,
): void {
  acceptUpgrade(socket, RUN_PROTOCOL);
  serveFrames(socket, socket, head, (request, caller) =>
    runForCaller(
      gate,
      { ...request, attended: request.attended && !isRunByAgent(request) },
      !draft && isCredential(request.credential ?? ''),
      { ...caller, draft },
      wordsInSandbox,
    ),
  );
}
