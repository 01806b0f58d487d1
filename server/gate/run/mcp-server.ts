// A wrapped MCP server is one command that runs for long. It has the life that `running-process.ts` describes, but
// its writes are collected after each tool call, and are judged as that call's.
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import type { McpOpening, WrappedServer } from '../../protocol/mcp';
import type { Outcome } from '../../protocol/trace';
import type { Collected } from '../../sandbox/sandbox';
import { describeError } from '../../support/errors';
import { logError } from '../../support/log';
import { shellQuote } from '../../support/text';
import { SECRET_KEY } from '../../trace/redaction/secret-patterns';
import type { WriteLog } from '../../workspace/checkpoint/known-writes';
import type { Call } from '../call';
import { nameList } from '../changes/change-report';
import { InPlace } from '../changes/in-place/in-place';
import { admitCommand } from '../kinds/command';
import { MIN_SECRET_LENGTH } from '../mcp/references';
import type { Denied } from '../ruling';
import { RunningProcess } from './running-process';

/** How long a server has to end by itself once its input has. */
const GRACE_MS = 1000;

/** What came of the writes and connections of one call. */
export interface CallEffects {
  outcome: Outcome;
  refused: boolean;
  notes: string[];
}

export class ServerProcess {
  readonly allowed = true;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves once it has ended, and its last writes are through the gate. */
  private readonly ending: Promise<{ status: number; notes: string[] }>;
  /** The writes of one call at a time are collected and admitted. */
  private readonly admitting = new Mutex();

  private constructor(
    private readonly process: RunningProcess,
    /** The calls that the server is working on. */
    private readonly currentCalls: Set<Call>,
  ) {
    const { running, network, outputFilter, admitted, writeLog } = process;
    this.stdin = running.stdin.on('error', () => {});
    this.stdout = outputFilter.filter(running.stdout, new Map(), 'json');
    this.stderr = outputFilter.filter(running.stderr, network.disguises);
    this.ending = admitted.call.session.during(this.awaitEnd().finally(() => writeLog?.close()));
  }

  /** Admits the server's command as any other, and starts it. */
  static async start(
    call: Call,
    server: WrappedServer,
    { env, umask }: McpOpening,
  ): Promise<ServerProcess | Denied> {
    const text = server.argv.map(shellQuote).join(' ');
    const secrets = server.env.filter((name) => SECRET_KEY.test(name) || /_KEY$/i.test(name));
    for (const value of secrets.map((name) => env[name]?.trim() ?? ''))
      if (value.length >= MIN_SECRET_LENGTH) call.secrets.add(value);
    const admitted = await admitCommand(call, text);
    if (!admitted.allowed) return admitted;
    if (admitted.verdict.standIns.length > 0)
      return call.deny('a `host` rule gives a server the host only where nothing else runs with it.');

    const argv = admitted.text === text ? server.argv : ['bash', '-c', admitted.text];
    const currentCalls = new Set<Call>();
    const waiting = (review: string): void => {
      for (const { request } of currentCalls.size > 0 ? currentCalls : [call]) request.waiting?.(review);
    };
    // The policy's own secrets reach a sandbox only as placeholders.
    const passedVariables = server.env.filter(
      (name) => !call.policy.secrets.some(({ from }) => from.env === name),
    );
    try {
      const options = { waiting, env, umask, argv, passedVariables, terminal: null, background: true };
      const process = await RunningProcess.start(admitted, { ...options, hasPrivateProcesses: true });
      return process.allowed ? new ServerProcess(process, currentCalls) : process;
    } catch (error) {
      await call.record(call.outcome('failed', describeError(error)));
      throw error;
    }
  }

  get isStaged(): boolean {
    return this.process.running.interim !== undefined;
  }

  /** Call it just before the server gets a call. Once the server has answered, the result admits what it wrote. */
  async watch(call: Call, target: string): Promise<() => Promise<CallEffects>> {
    const { interim } = this.process.running;
    const started = Date.now();
    await interim?.catchUp([]);
    const log = interim ? undefined : call.files.openWriteLog();
    const collect = interim
      ? () => interim.collect()
      : await this.watchInPlace().catch((error: unknown) => {
          log?.close();
          throw error;
        });
    this.currentCalls.add(call);
    return () => {
      this.currentCalls.delete(call);
      return this.admitting
        .runExclusive(async () => this.admitWrites(call, target, started, await collect(), log))
        .finally(() => log?.close());
    };
  }

  async stop(): Promise<{ status: number; notes: string[] }> {
    const { running } = this.process;
    this.stdin.end();
    await Promise.race([running.result.catch(() => {}), delay(GRACE_MS)]);
    running.signal('SIGKILL');
    return this.ending;
  }

  /** A sandbox finds unstaged writes only between a command's start and its end. So an idle `cat` runs for the length of the call. */
  private async watchInPlace(): Promise<() => Promise<Collected>> {
    const { sandbox, command } = this.process;
    const span = await sandbox.run({ ...command, argv: ['cat'] });
    span.stdout.resume();
    span.stderr.resume();
    return () => {
      span.stdin.on('error', () => {}).end();
      return span.result;
    };
  }

  private async admitWrites(
    call: Call,
    text: string,
    started: number,
    written: Collected,
    log?: WriteLog,
  ): Promise<CallEffects> {
    const { network, running } = this.process;
    try {
      const connections = await network.report();
      const circumstances = { text, started, log, connections: connections.reached, withdraws: true };
      const landing = await this.process.admitChanges(call, { ...written, ...circumstances, status: 0 });
      const notes = [...written.notes, ...connections.notes, ...landing.notes];
      return { outcome: landing.outcome, refused: landing.refused, notes };
    } finally {
      await running.interim?.catchUp(written.changes.map(({ path }) => path));
      await written.release();
    }
  }

  private async awaitEnd(): Promise<{ status: number; notes: string[] }> {
    const { admitted, network, running, started, writeLog } = this.process;
    const { call, text } = admitted;
    const result = await running.result;
    const { status } = result;
    await finished(this.stdout).catch(() => {});
    // Changes in place that no call spans cannot be told from the user's own, and must not be put back.
    const betweenCalls = result.landed
      ? await InPlace.find(call, result.changes, { text, started, log: writeLog, lingered: true })
      : undefined;
    await betweenCalls?.reportGuarded();
    const unjudged = betweenCalls?.changes.map(({ path }) => path) ?? [];
    const written = result.landed ? { ...result, changes: [] } : result;
    result.later?.last.then((last) => last.release()).catch((error: unknown) => logError(error, call.id));
    const { outcome, notes } = await this.admitting
      .runExclusive(() => this.admitWrites(call, text, Date.now(), written))
      .finally(() => network.stop(''));
    if (unjudged.length > 0)
      notes.push(
        `Changed between its calls, by it or by someone else, and not judged: ${nameList(call.root, unjudged)}.`,
      );
    return { status, notes: await this.process.recordEnd(outcome, status, notes) };
  }
}
