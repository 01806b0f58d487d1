// Some ordinary work needs a credential that must stay outside the sandbox, as signing a commit does. The command gets
// a stand-in for the program that it would run, and a broker does that one job for it in the daemon.
import type { StandInRequest } from '../../egress/stand-ins/channel';
import type { CommandVerdict } from '../../judge/judge';
import type { Attachments } from '../../sessions/attachments';
import type { Call } from '../call';
import type { ConnectionLog } from '../network/log';
import type { ConnectionQuestions } from '../network/questions';

/** A command that is about to start in a sandbox. */
export interface StartingCommand {
  call: Call;
  /** The caller's variables. */
  env: Record<string, string>;
  /** Leaves a file where the command can read it, and gives its path there. The command can also change it. */
  place: (text: string, mode?: number) => string;
  /** As `place`, for the program that asks this broker. */
  placeStandIn: () => string;
  /** The session's temporary folder, as the command sees it. */
  tempFolderInside: string;
}

/** The command in which a stand-in runs. */
export interface ServedCommand extends Pick<StartingCommand, 'call' | 'env'> {
  /** Brokers that serve this command alone. */
  brokers?: Broker[];
  /** Takes notes for the command's result. */
  log: ConnectionLog;
  questions: ConnectionQuestions;
  /** The verdict that let it start. */
  verdict: Pick<CommandVerdict, 'pushes' | 'limitKeys'>;
  started: number;
  /** What brokers keep for as long as the command is known. */
  attachments: Attachments;
}

export interface Broker {
  name: string;
  /** Gives the variables that lead the command to the stand-in. */
  prepare(command: StartingCommand): Promise<Record<string, string>>;
  /**
   * Serves one run of the stand-in, and gives its exit status. The request is the agent's word, so whatever it leads to
   * goes through `admit`. `env` is the caller's, as in `prepare`.
   */
  serve(request: StandInRequest, command: ServedCommand): Promise<number>;
  /** Is awaited before anything that the command pushes is judged, and throws to stop that. */
  beforePush?(): Promise<void>;
}
