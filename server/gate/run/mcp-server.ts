import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import type { McpOpening, WrappedServer } from '../../protocol/mcp';
import type { Outcome } from '../../protocol/trace';
import type { Command, CommandResult, RunningCommand, Sandbox } from '../../sandbox/sandbox';
import { describeError } from '../../support/errors';
import { shellQuote } from '../../support/text';
import { SECRET_KEY } from '../../trace/redaction/secret-patterns';
import type { WriteLog } from '../../workspace/checkpoint/known-writes';
import type { Call, Denied } from '../call';
import { nameList } from '../changes/change-report';
import { type AdmittedCommand, gateCommand } from '../kinds/command';
import { type CommandNetwork, connectCommand } from '../network/connections';
import { describeCommand } from './execution';
import { type Guard, guardCommand } from '../hidden/guard';
import { InPlace } from '../changes/in-place/in-place';
import { Landing } from '../changes/landing';
import { MIN_SECRET_LENGTH } from '../mcp/references';

/** How long a server has to end by itself once its input has. */
const GRACE_MS = 1000;

type Found = Omit<CommandResult, 'status'>;

/** What came of the writes and connections of one call. */
export interface Settled {
  outcome: Outcome;
  refused: boolean;
  notes: string[];
}

interface Parts {
  admitted: AdmittedCommand;
  sandbox: Sandbox;
  network: CommandNetwork;
  guard: Guard;
  command: Command;
  running: RunningCommand;
  /** The calls that it is working on. */
  watched: Set<Call>;
}

/** Another's MCP server: one command that runs for long, and whose writes are judged call by call. */
export class ServerProcess {
  readonly allowed = true;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves once it has ended, and its last writes are settled. */
  private readonly over: Promise<{ status: number; notes: string[] }>;
  /** What others write while it runs in place. */
  private readonly log: WriteLog | undefined;
  private readonly started = Date.now();
  private turn: Promise<unknown> = Promise.resolve();

  private constructor(private readonly parts: Parts) {
    const { running, network, guard } = parts;
    this.stdin = running.stdin.on('error', () => {});
    this.stdout = guard.filter(running.stdout, new Map(), 'json');
    this.stderr = guard.filter(running.stderr, network.disguises);
    const { session, services } = parts.admitted.call;
    this.log = this.isStaged ? undefined : services.sessions.knownWrites.open();
    this.over = session.during(this.conclude().finally(() => this.log?.close()));
  }

  /** Judges the server's command as any other, and starts it. */
  static async start(
    call: Call,
    server: WrappedServer,
    { env, umask }: McpOpening,
  ): Promise<ServerProcess | Denied> {
    const text = server.argv.map(shellQuote).join(' ');
    const secrets = server.env.filter((name) => SECRET_KEY.test(name) || /_KEY$/i.test(name));
    for (const value of secrets.map((name) => env[name]?.trim() ?? ''))
      if (value.length >= MIN_SECRET_LENGTH) call.services.secrets.of(call.root).hold(value);
    const admitted = await gateCommand(call, text);
    if (!admitted.allowed) return admitted;

    call.session.makeTempFolder();
    const sandbox = call.session.sandboxes.at(admitted.verdict.host ? 'host' : call.level);
    const argv = admitted.text === text ? server.argv : ['bash', '-c', admitted.text];
    const watched = new Set<Call>();
    const waiting = (review: string): void => {
      for (const { request } of watched.size > 0 ? watched : [call]) request.waiting?.(review);
    };
    const launch = { waiting, env, umask, argv, terminal: null, background: true };
    try {
      const guard = await guardCommand(admitted, sandbox);
      const network = await connectCommand(call, sandbox, launch);
      const described = guard.prepare(describeCommand(admitted, launch, '', network));
      // The policy's own secrets reach a sandbox only as placeholders.
      const passed = server.env.filter((name) => !call.policy.secrets.some(({ from }) => from.env === name));
      const { plan } = described;
      const command = { ...described, plan: { ...plan, env: [...plan.env, ...passed] } };
      const running = await sandbox.run(command).catch(async (error: unknown) => {
        await network.stop('');
        throw error;
      });
      // Its session may have ended while it was being set up.
      if (call.session.ended.aborted) running.signal('SIGKILL');
      return new ServerProcess({ admitted, sandbox, network, guard, command, watched, running });
    } catch (error) {
      await call.record(call.outcome('failed', describeError(error)));
      throw error;
    }
  }

  get isStaged(): boolean {
    return this.parts.running.interim !== undefined;
  }

  /** Call it just before the server gets a call. It gives what settles the writes, once the server has answered. */
  async watch(call: Call, target: string): Promise<() => Promise<Settled>> {
    const { interim } = this.parts.running;
    const started = Date.now();
    await interim?.catchUp([]);
    const log = interim ? undefined : call.services.sessions.knownWrites.open();
    const collect = interim
      ? () => interim.collect()
      : await this.watchInPlace().catch((error: unknown) => {
          log?.close();
          throw error;
        });
    this.parts.watched.add(call);
    return () => {
      this.parts.watched.delete(call);
      return this.inTurn(async () => this.settle(call, target, started, await collect(), log)).finally(() =>
        log?.close(),
      );
    };
  }

  async stop(): Promise<{ status: number; notes: string[] }> {
    this.stdin.end();
    await Promise.race([this.parts.running.result.catch(() => {}), delay(GRACE_MS)]);
    this.parts.running.signal('SIGKILL');
    return this.over;
  }

  /** Writes that are not staged are found for a command's lifetime, so one that does nothing spans the call. */
  private async watchInPlace(): Promise<() => Promise<Found>> {
    const { sandbox, command } = this.parts;
    const span = await sandbox.run({ ...command, argv: ['cat'] });
    span.stdout.resume();
    span.stderr.resume();
    return () => {
      span.stdin.on('error', () => {}).end();
      return span.result;
    };
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  private async settle(
    call: Call,
    text: string,
    started: number,
    found: Found,
    log?: WriteLog,
  ): Promise<Settled> {
    const { network, running } = this.parts;
    try {
      const connections = await network.report();
      const finish = {
        ...found,
        status: 0,
        text,
        started,
        connections: connections.reached,
        withdraws: true,
        log,
      };
      await this.parts.guard.examine(call, found.changes);
      const landing = await Landing.of(call, finish);
      await landing.settle();
      const notes = [...found.notes, ...connections.notes, ...landing.notes];
      return { outcome: landing.outcome, refused: landing.refused, notes };
    } finally {
      await running.interim?.catchUp(found.changes.map(({ path }) => path));
      await found.release();
    }
  }

  private async conclude(): Promise<{ status: number; notes: string[] }> {
    const { admitted, network, running } = this.parts;
    const { call, text } = admitted;
    const result = await running.result;
    const { status } = result;
    await finished(this.stdout).catch(() => {});
    // Changes in place that no call spans cannot be told from the user's own, and must not be put back.
    const between = result.landed
      ? await InPlace.find(call, result.changes, {
          text,
          started: this.started,
          log: this.log,
          lingered: true,
        })
      : undefined;
    await between?.reportGuarded();
    const unjudged = between?.changes.map(({ path }) => path) ?? [];
    const found = result.landed ? { ...result, changes: [] } : result;
    result.later?.last.then((last) => last.release()).catch(console.error);
    const { outcome, notes } = await this.inTurn(() => this.settle(call, text, Date.now(), found)).finally(
      () => network.stop(''),
    );
    if (unjudged.length > 0)
      notes.push(
        `Changed between its calls, by it or by someone else, and not judged: ${nameList(call.root, unjudged)}.`,
      );
    await call.record({
      type: 'outcome',
      call: call.id,
      outcome,
      status,
      note: notes.join('\n') || undefined,
    });
    return { status, notes };
  }
}
