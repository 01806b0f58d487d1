// Takes the connections of one sandbox through the gate. Each command gets a token, which its proxy variables carry,
// so that a connection is judged and recorded for the call that made it. Open connections are judged again as time
// passes and as grants or the policy change, and are closed once they are no longer allowed.
import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isLoopback, showDestination } from '../../egress/destination';
import {
  type Attempt,
  type Gatekeeper,
  type ConnectionPermit,
  ConnectionDenial,
  type Traffic,
  type ConnectionRequest,
} from '../../egress/gatekeeper';
import { decisionWithoutRule } from '../../policy/decide';
import { STRICTNESS } from '../../protocol/decision';
import { isByLimitedRule, plainVerdict } from '../../policy/verdict';
import type { Outcome, TracedAccess } from '../../protocol/trace';
import { Attachments } from '../../sessions/attachments';
import type { Session } from '../../sessions/session';
import { describeError } from '../../support/errors';
import type { StandInRequest } from '../../egress/stand-ins/channel';
import { serveStandIn } from '../brokers';
import type { ServedCommand } from '../brokers/broker';
import { admit } from '../admit';
import { connectionKind, type ConnectionPermission } from '../kinds/connection';
import { explain, NO_OTHER_ROUTE, tracedAccess } from '../ruling';
import { grantRemedy, policyRemedy } from '../withheld/remedies';
import { ConnectionLog } from './log';
import { ConnectionQuestions } from './questions';
import { registryHosts } from './registries';
import { ConnectionVerdicts, describeRequest, ruleOf, targetOf } from './verdicts';
import type { Verdict } from '../../judge/judge';
import type { Placeholders } from '../../secrets/placeholders';

/** Hours pass and grants expire without any event, so open connections are judged again this often. */
const RECHECK_MS = 1000;
/** How many ended commands are remembered, because their processes may still connect. */
const REMEMBERED_COMMANDS = 200;
const REMEMBERED_NAMES = 200;
const NO_TRAFFIC: Traffic = { address: null, status: null, sent: 0, received: 0 };

interface Command extends ServedCommand {
  placeholders: Placeholders;
  verdicts: ConnectionVerdicts;
}

interface OpenConnection {
  command: Command;
  attempt: Attempt;
  addresses: string[];
  verdict: Verdict;
  policy: string;
  /** The `ask` rules that a person has approved for it. */
  approvedRules: ReadonlySet<string>;
}

function tracedConnection(
  connection: ConnectionRequest,
  verdict: Verdict,
  outcome: Outcome,
  policy: string,
  traffic = NO_TRAFFIC,
): TracedAccess {
  const { host, port } = connection.destination;
  const { address, status, sent, received } = traffic;
  const details = { host, port, address, method: connection.request?.method ?? null, status, sent, received };
  return Object.assign(tracedAccess(verdict, outcome), {
    target: targetOf(connection),
    connection: details,
    policy,
  });
}

export class ConnectionGate implements Gatekeeper {
  private readonly commands = new Map<string, Command>();
  private readonly openConnections = new Set<OpenConnection>();
  /** Names that have been looked up, and led to a private address. */
  private readonly refusedByAddress = new LRUCache<string, true>({ max: REMEMBERED_NAMES });
  private timer: NodeJS.Timeout | undefined;

  /** `needsToken`: programs outside the sandbox can reach the proxy's port too. */
  constructor(private readonly needsToken: boolean) {}

  /** Expects connections from a command, which come with the token that this gives. */
  enter(
    { call, env, brokers, verdict }: Pick<Command, 'call' | 'env' | 'brokers' | 'verdict'>,
    placeholders: Placeholders,
    opened?: (review: string) => void,
  ): { token: string; log: ConnectionLog; waited: () => number } {
    const token = randomBytes(12).toString('hex');
    const log = new ConnectionLog(call);
    const questions = new ConnectionQuestions(call, opened);
    this.commands.set(token, {
      call,
      env,
      brokers,
      verdict,
      started: Date.now(),
      attachments: new Attachments(),
      placeholders,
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

  /** Gives what the agent has yet to hear of the connections of commands that have ended. */
  takeNotes(session: Session): string[] {
    return this.logsOf(session).flatMap((log) => (log.isRunning ? [] : log.takeNotes()));
  }

  inspects(connection: ConnectionRequest): boolean {
    return this.commandOf(connection).verdicts.inspects(connection);
  }

  strayRule(connection: ConnectionRequest): string | undefined {
    return this.commandOf(connection).verdicts.strayRule(connection);
  }

  refuse(connection: ConnectionRequest, why: string): ConnectionDenial {
    return this.deny(
      this.commandOf(connection),
      connection,
      plainVerdict('net', targetOf(connection), decisionWithoutRule('deny', why)),
    );
  }

  async serveStandIn(request: StandInRequest): Promise<number> {
    const command = this.commands.get(request.token);
    if (!command) throw new Error('this stand-in belongs to no command of the session');
    return serveStandIn(request, command);
  }

  async admit(attempt: Attempt): Promise<ConnectionPermit> {
    const command = this.commandOf(attempt);
    const { log, verdicts } = command;
    let verdict: Verdict | undefined;
    try {
      // A lookup can carry data out, so a name is judged before it is resolved.
      const byName = this.isJudgedByAddressAlone(command, attempt)
        ? undefined
        : await this.decide(command, attempt, null);
      verdict = byName?.byPolicy;
      const resolved = await attempt.resolve();
      const { byPolicy, addresses, approvedRules } = await this.decide(
        command,
        attempt,
        resolved,
        byName?.approvedRules,
      );
      verdict = byPolicy;
      const admitted = this.open({
        command,
        attempt,
        addresses,
        verdict,
        approvedRules,
        policy: verdicts.policy.hash,
      });
      return await this.permitFor(admitted).catch((error: unknown) => {
        this.openConnections.delete(admitted);
        throw error;
      });
    } catch (error) {
      if (error instanceof ConnectionDenial && error.status === 403) throw error;
      const why = describeError(error);
      log.add(
        tracedConnection(
          attempt,
          verdict ?? plainVerdict('net', '', decisionWithoutRule('deny', why)),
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
    for (const admitted of this.openConnections) {
      const why = this.whyNoLongerAllowed(admitted);
      if (why === null) continue;
      const { command, attempt } = admitted;
      command.log.tell(
        `Airlock closed the connection to ${describeRequest(attempt)}: ${why}. ${NO_OTHER_ROUTE}`,
      );
      this.end(admitted, 'denied');
      attempt.cut();
    }
  }

  close(session: Session): void {
    for (const admitted of this.openConnections) {
      if (admitted.command.call.session !== session) continue;
      this.end(admitted, 'executed');
      admitted.attempt.cut();
    }
    for (const log of this.logsOf(session)) void log.flush();
  }

  private logsOf(session: Session): ConnectionLog[] {
    return [...this.commands.values()].flatMap(({ call, log }) => (call.session === session ? log : []));
  }

  /** Without a token it could be any running command's, so it is taken for that of the command which may do least. */
  private commandOf(connection: ConnectionRequest): Command {
    const named = this.commands.get(connection.token ?? '');
    if (named) return named;
    if (this.needsToken) throw new ConnectionDenial(403, 'it needs the password that is in HTTPS_PROXY');
    const all = [...this.commands.values()];
    const running = all.filter(({ log }) => log.isRunning).reverse();
    const strictness = ({ verdicts }: Command): number =>
      STRICTNESS[verdicts.of(connection, []).verdict.effect];
    const [command = all.at(-1)] = running.sort((a, b) => strictness(b) - strictness(a));
    if (!command) throw new ConnectionDenial(503, 'no command has started');
    return command;
  }

  /**
   * Where a lookup can carry nothing out, it comes before the question. A person is then not asked about a name
   * whose address will be refused.
   */
  private isJudgedByAddressAlone({ call, env, verdicts }: Command, attempt: Attempt): boolean {
    const { host } = attempt.destination;
    if (isLoopback(host)) return true;
    if (verdicts.of(attempt, []).verdict.effect !== 'ask') return false;
    return this.refusedByAddress.has(host) || registryHosts(env, call.home).includes(host);
  }

  private async decide(
    command: Command,
    attempt: Attempt,
    resolved: string[] | null,
    approvedRules: ReadonlySet<string> = new Set(),
  ): Promise<ConnectionPermission> {
    const { call, questions, verdicts } = command;
    const ruling = await admit(call, connectionKind, {
      attempt,
      resolved,
      approvedRules,
      verdicts,
      questions,
    });
    if (ruling.allowed) return ruling;
    const { reason, byPerson, verdict = verdicts.of(attempt, resolved ?? []).verdict } = ruling;
    const wasReviewed = byPerson !== undefined;
    if (wasReviewed) throw this.deny(command, attempt, verdict, `${explain(verdict)}, and ${reason}`);
    // A private address is closed by no rule and no stated default.
    const closed = verdict.source === null && verdict.rule === null ? verdict.grant : null;
    if (!closed) throw this.deny(command, attempt, verdict, reason);
    const { host } = attempt.destination;
    const isByAddress = resolved !== null && !isLoopback(host);
    if (isByAddress) this.refusedByAddress.set(host, true);
    // A grant for a name does not open a private address, because the name's owner chooses where it leads.
    const remedy = isByAddress
      ? policyRemedy(call, 'open it', 'host', closed.pattern)
      : grantRemedy(call, closed);
    throw this.deny(command, attempt, verdict, `${reason} ${remedy}`);
  }

  private open(admitted: OpenConnection): OpenConnection {
    this.openConnections.add(admitted);
    this.timer ??= setTimeout(() => this.recheck(), RECHECK_MS).unref();
    return admitted;
  }

  private end(admitted: OpenConnection, outcome: Outcome): void {
    const { command, attempt, verdict, policy } = admitted;
    if (this.openConnections.delete(admitted))
      command.log.add(tracedConnection(attempt, verdict, outcome, policy, attempt.traffic()));
  }

  private recheck(): void {
    this.reconsider();
    this.timer = this.openConnections.size > 0 ? this.timer?.refresh() : undefined;
  }

  private async permitFor(admitted: OpenConnection): Promise<ConnectionPermit> {
    const { command, attempt, addresses, verdict } = admitted;
    const { log, verdicts } = command;
    await log.announce(
      Object.assign(tracedAccess(verdict, 'executed'), { target: showDestination(attempt.destination) }),
    );
    const secrets = attempt.request
      ? await command.placeholders.toward(verdicts.policy, attempt, (note) => log.tell(note))
      : [];
    if (!this.openConnections.has(admitted)) throw new ConnectionDenial(403, 'it is no longer allowed');
    const release = log.noteOpen();
    const end = (problem?: ConnectionDenial): void => {
      if (problem) this.failure(command, attempt, problem.message);
      this.end(admitted, problem ? 'failed' : 'executed');
      release();
    };
    return { addresses, secrets, end };
  }

  private whyNoLongerAllowed({
    command: { verdicts },
    attempt,
    addresses,
    approvedRules,
    policy,
  }: OpenConnection): string | null {
    try {
      const { verdict } = verdicts.of(attempt, addresses);
      if (verdict.effect === 'allow' || (verdict.effect === 'ask' && approvedRules.has(ruleOf(verdict))))
        return null;
      // A limit counts connections as they open, and this one was counted.
      const isLimit = verdicts.policy.hash === policy && isByLimitedRule(verdict);
      return isLimit ? null : explain(verdict);
    } catch (error) {
      return describeError(error);
    }
  }

  private deny(
    { call, log, verdicts }: Command,
    connection: ConnectionRequest,
    verdict: Verdict,
    why?: string,
  ): ConnectionDenial {
    const reason = why ?? explain(verdict).replace(/\.?$/, '.');
    const message = `Airlock refused ${connection.request ? '' : 'the connection to '}${describeRequest(connection)}: ${reason} ${NO_OTHER_ROUTE}`;
    log.add(tracedConnection(connection, verdict, 'denied', verdicts.policy.hash));
    log.tell(message);
    call.freezeIfRuled(verdict);
    return new ConnectionDenial(403, message);
  }

  private failure({ log }: Command, connection: ConnectionRequest, why: string): ConnectionDenial {
    const message = `Airlock could not reach ${showDestination(connection.destination)}: ${why}.`;
    log.tell(message);
    return new ConnectionDenial(502, message);
  }
}
