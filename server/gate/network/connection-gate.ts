import { randomBytes } from 'node:crypto';
import { isLoopback, showDestination } from '../../egress/destination';
import {
  type Attempt,
  type Gatekeeper,
  type ConnectionPermit,
  ConnectionDenial,
  type Traffic,
  type ConnectionRequest,
} from '../../egress/gatekeeper';
import { unruled } from '../../policy/decide';
import { STRICTNESS } from '../../protocol/decision';
import { plainVerdict } from '../../policy/verdict';
import type { Outcome, TracedAccess } from '../../protocol/trace';
import type { Session } from '../../sessions/session';
import { describeError } from '../../support/errors';
import { type Call, explain, traced } from '../call';
import { ConnectionLog } from './log';
import { ConnectionQuestions } from './questions';
import { ConnectionVerdicts, targetOf } from './verdicts';
import type { Verdict } from '../../judge/judge';
import type { Secrets } from '../../secrets/placeholders';

/** Hours pass and grants expire without any event, so open connections are judged again this often. */
const RECHECK_MS = 1000;
/** Of ended commands, whose processes may still connect. */
const REMEMBERED_COMMANDS = 200;
const NO_TRAFFIC: Traffic = { address: null, status: null, sent: 0, received: 0 };
const NO_OTHER_ROUTE = 'Another tool or route will be refused too; ask the user if you need it.';

interface Command {
  call: Call;
  secrets: Secrets;
  log: ConnectionLog;
  questions: ConnectionQuestions;
  verdicts: ConnectionVerdicts;
}

interface Admitted {
  command: Command;
  attempt: Attempt;
  addresses: string[];
  verdict: Verdict;
  policy: string;
  /** The `ask` rules that were answered with a yes. */
  approved: Set<string>;
}

const originOf = ({ rule, source }: Verdict): string => `${rule} ${source}`;
const describe = ({ destination, request }: ConnectionRequest): string =>
  request ? `${request.method} ${request.url}` : showDestination(destination);

function entry(
  wish: ConnectionRequest,
  verdict: Verdict,
  outcome: Outcome,
  policy: string,
  traffic = NO_TRAFFIC,
): TracedAccess {
  const { host, port } = wish.destination;
  const { address, status, sent, received } = traffic;
  const connection = { host, port, address, method: wish.request?.method ?? null, status, sent, received };
  return Object.assign(traced(verdict, outcome), { target: targetOf(wish), connection, policy });
}

/** Takes the connections of one sandbox through the gate. */
export class ConnectionGate implements Gatekeeper {
  private readonly commands = new Map<string, Command>();
  private readonly admitted = new Set<Admitted>();
  private timer: NodeJS.Timeout | undefined;

  /** `needsToken`: programs outside the sandbox can reach the proxy's port too. */
  constructor(private readonly needsToken: boolean) {}

  /** Expects connections from a command, which come with the token that this gives. */
  enter(
    call: Call,
    secrets: Secrets,
    opened?: (review: string) => void,
  ): { token: string; log: ConnectionLog; waited: () => number } {
    const token = randomBytes(12).toString('hex');
    const log = new ConnectionLog(call);
    const questions = new ConnectionQuestions(call, opened);
    this.commands.set(token, {
      call,
      secrets,
      log,
      questions,
      verdicts: new ConnectionVerdicts(call),
    });
    for (const [old, command] of this.commands) {
      if (this.commands.size <= REMEMBERED_COMMANDS) break;
      if (!command.log.isRunning) this.commands.delete(old);
    }
    return { token, log, waited: () => questions.waited() };
  }

  /** What the agent has yet to hear of the connections of commands that have ended. */
  takeNotes(session: Session): string[] {
    return this.logsOf(session).flatMap((log) => (log.isRunning ? [] : log.takeNotes()));
  }

  inspects(wish: ConnectionRequest): boolean {
    return this.commandOf(wish).verdicts.inspects(wish);
  }

  strayRule(wish: ConnectionRequest): string | undefined {
    return this.commandOf(wish).verdicts.strayRule(wish);
  }

  refuse(wish: ConnectionRequest, why: string): ConnectionDenial {
    return this.deny(this.commandOf(wish), wish, plainVerdict('net', targetOf(wish), unruled('deny', why)));
  }

  async admit(attempt: Attempt): Promise<ConnectionPermit> {
    const command = this.commandOf(attempt);
    const { call, log, verdicts } = command;
    const approved = new Set<string>();
    const isLocal = isLoopback(attempt.destination.host);
    let verdict: Verdict | undefined;
    try {
      // A lookup can carry data out, so a name is judged before it is resolved.
      if (!isLocal) await this.decide(command, attempt, [], approved, (first) => (verdict = first));
      const resolved = await attempt.resolve();
      const admitted = await this.decide(command, attempt, resolved, approved, (last, addresses) => {
        call.session.recordUse((verdict = last));
        return this.open({ command, attempt, addresses, verdict, approved, policy: verdicts.policy.hash });
      });
      return await this.pass(admitted).catch((error: unknown) => {
        this.admitted.delete(admitted);
        throw error;
      });
    } catch (error) {
      if (error instanceof ConnectionDenial && error.status === 403) throw error;
      const why = describeError(error);
      log.add(
        entry(
          attempt,
          verdict ?? plainVerdict('net', '', unruled('deny', why)),
          'failed',
          verdicts.policy.hash,
        ),
      );
      throw this.failure(command, attempt, why);
    }
  }

  /** Closes the connections that are no longer allowed. */
  reconsider(): void {
    for (const { verdicts } of this.commands.values()) verdicts.refresh();
    for (const admitted of this.admitted) {
      const why = this.objection(admitted);
      if (why === null) continue;
      const { command, attempt } = admitted;
      command.log.tell(`Airlock closed the connection to ${describe(attempt)}: ${why}. ${NO_OTHER_ROUTE}`);
      this.end(admitted, 'denied');
      attempt.cut();
    }
  }

  close(session: Session): void {
    for (const admitted of this.admitted) {
      if (admitted.command.call.session !== session) continue;
      this.end(admitted, 'executed');
      admitted.attempt.cut();
    }
    for (const log of this.logsOf(session)) void log.flush();
  }

  private logsOf(session: Session): ConnectionLog[] {
    return [...this.commands.values()].flatMap(({ call, log }) => (call.session === session ? log : []));
  }

  /** Without a token it could be any running command's, so it is put down to the one that may do least. */
  private commandOf(wish: ConnectionRequest): Command {
    const named = this.commands.get(wish.token ?? '');
    if (named) return named;
    if (this.needsToken) throw new ConnectionDenial(403, 'it needs the password that is in HTTPS_PROXY');
    const all = [...this.commands.values()];
    const running = all.filter(({ log }) => log.isRunning).reverse();
    const strictness = ({ verdicts }: Command): number => STRICTNESS[verdicts.of(wish, []).verdict.effect];
    const [command = all.at(-1)] = running.sort((a, b) => strictness(b) - strictness(a));
    if (!command) throw new ConnectionDenial(503, 'no command has started');
    return command;
  }

  /** Asks for as long as a person is needed. `go` runs in the same turn as the verdict, so no limit is overrun. */
  private async decide<T>(
    command: Command,
    attempt: Attempt,
    resolved: string[],
    approved: Set<string>,
    go: (verdict: Verdict, addresses: string[]) => T,
  ): Promise<T> {
    const { call, questions, verdicts } = command;
    for (;;) {
      const { verdict, addresses } = verdicts.of(attempt, resolved);
      if (call.session.ended.aborted) throw this.deny(command, attempt, verdict, 'its session has ended.');
      if (verdict.effect === 'deny') throw this.deny(command, attempt, verdict);
      if (verdict.effect === 'allow' || approved.has(originOf(verdict))) return go(verdict, addresses);

      const isOneRequest = attempt.request !== null && verdicts.inspects(attempt);
      const target = isOneRequest ? describe(attempt) : showDestination(attempt.destination);
      const now = (): Verdict => {
        verdicts.refresh();
        return verdicts.of(attempt, resolved).verdict;
      };
      const whyNot = await questions.ask({ target, lasts: !isOneRequest }, verdict, now, attempt.departure());
      if (whyNot !== null) throw this.deny(command, attempt, verdict, `${explain(verdict)}, and ${whyNot}`);
      if (now().effect === 'ask') approved.add(originOf(verdict));
    }
  }

  private open(admitted: Admitted): Admitted {
    this.admitted.add(admitted);
    this.timer ??= setTimeout(() => this.recheck(), RECHECK_MS).unref();
    return admitted;
  }

  private end(admitted: Admitted, outcome: Outcome): void {
    const { command, attempt, verdict, policy } = admitted;
    if (this.admitted.delete(admitted))
      command.log.add(entry(attempt, verdict, outcome, policy, attempt.traffic()));
  }

  private recheck(): void {
    this.reconsider();
    this.timer = this.admitted.size > 0 ? this.timer?.refresh() : undefined;
  }

  private async pass(admitted: Admitted): Promise<ConnectionPermit> {
    const { command, attempt, addresses, verdict } = admitted;
    const { log, verdicts } = command;
    await log.announce(
      Object.assign(traced(verdict, 'executed'), { target: showDestination(attempt.destination) }),
    );
    const secrets = attempt.request
      ? await command.secrets.toward(verdicts.policy, attempt, (note) => log.tell(note))
      : [];
    if (!this.admitted.has(admitted)) throw new ConnectionDenial(403, 'it is no longer allowed');
    const release = log.hold();
    const end = (problem?: ConnectionDenial): void => {
      if (problem) this.failure(command, attempt, problem.message);
      this.end(admitted, problem ? 'failed' : 'executed');
      release();
    };
    return { addresses, secrets, end };
  }

  private objection({
    command: { verdicts },
    attempt,
    addresses,
    approved,
    policy,
  }: Admitted): string | null {
    try {
      const { verdict } = verdicts.of(attempt, addresses);
      if (verdict.effect === 'allow' || (verdict.effect === 'ask' && approved.has(originOf(verdict))))
        return null;
      // A limit counts connections as they open, and this one was counted.
      const isLimit =
        verdicts.policy.hash === policy && verdict.limitKeys.some((key) => key.endsWith(`#${verdict.rule}`));
      return isLimit ? null : explain(verdict);
    } catch (error) {
      return describeError(error);
    }
  }

  private deny(
    { call, log, verdicts }: Command,
    wish: ConnectionRequest,
    verdict: Verdict,
    why?: string,
  ): ConnectionDenial {
    const reason = why ?? explain(verdict).replace(/\.?$/, '.');
    const message = `Airlock refused ${wish.request ? '' : 'the connection to '}${describe(wish)}: ${reason} ${NO_OTHER_ROUTE}`;
    log.add(entry(wish, verdict, 'denied', verdicts.policy.hash));
    log.tell(message);
    call.freezeIfRuled(verdict);
    return new ConnectionDenial(403, message);
  }

  private failure({ log }: Command, wish: ConnectionRequest, why: string): ConnectionDenial {
    const message = `Airlock could not reach ${showDestination(wish.destination)}: ${why}.`;
    log.tell(message);
    return new ConnectionDenial(502, message);
  }
}
