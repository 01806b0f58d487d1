// Gives each command its network. A sandbox's only way out is a proxy, which asks `connection-gate.ts` about every
// connection. A local port that a rule names is bridged to the host through the same proxy.
import { realpathSync } from 'node:fs';
import type { AddressInfo, Server, Socket } from 'node:net';
import { DEFAULT_LIMITS, Proxy } from '../../egress/proxy';
import { standInVariables } from '../../egress/stand-ins/channel';
import { placeFile, proxyVariables, trustVariables } from '../../egress/variables';
import type { Policy } from '../../policy/policy';
import type { Rule } from '../../policy/rule';
import type { Sandbox } from '../../sandbox/sandbox';
import type { Session } from '../../sessions/session';
import { logError } from '../../support/log';
import { prepareBrokers } from '../brokers';
import type { Broker, ServedCommand } from '../brokers/broker';
import type { Call } from '../call';
import type { Services } from '../services';
import type { Missed } from '../withheld/missed';
import { networkAdvice, watchClosedPorts } from './advice';
import { ConnectionGate } from './connection-gate';
import { registryAdvice, registryVariables } from './registries';
import { Placeholders } from '../../secrets/placeholders';

/** The part of a sandbox that gives sockets on which its commands' connections arrive. */
export type Ports = Pick<Sandbox, 'listen' | 'listenOnHost' | 'findOwnServer' | 'connectionsTried'>;

interface Connections {
  reached: string[];
  refused: boolean;
  notes: string[];
  /** What it missed, as far as its failure shows. */
  missed?: Missed[];
}

/** What a command is given for its network, and what came of it. */
export interface CommandNetwork {
  variables: Record<string, string>;
  /** Resolves once connections are taken. */
  ready?: Promise<unknown>;
  /** Milliseconds for which its connections have waited for a person. */
  waited?: () => number;
  /** Secret values that its output must not repeat, each with what stands there instead. */
  disguises: Map<string, string>;
  /** What has come of them so far, for a command that goes on. */
  report(): Promise<Connections>;
  /** Call it once the command has ended, with the end of its output if it failed. */
  stop(failure: string): Promise<Connections>;
}

/** The port is on a session's own loopback, so it cannot clash with one of the host's. */
const PROXY_PORT = 31_280;

/** One sandbox's proxy and bridged ports. */
class Network {
  readonly gate: ConnectionGate;
  private readonly proxy: Proxy;
  private readonly sessions = new Set<Session>();
  private readonly servers = new Map<number, Promise<Server>>();

  constructor(
    private readonly sandbox: Ports,
    private readonly services: Pick<Services, 'routes' | 'repositoryGrants'>,
    closed: AbortSignal,
  ) {
    this.gate = new ConnectionGate(!sandbox.listen);
    this.proxy = new Proxy(
      this.gate,
      services.routes.outside,
      DEFAULT_LIMITS,
      (port) => sandbox.findOwnServer?.(port) ?? null,
    );
    closed.addEventListener('abort', () => this.proxy.close());
  }

  /** Takes a session's connections, until it ends. */
  join(session: Session): void {
    if (this.sessions.has(session)) return;
    this.sessions.add(session);
    session.ended.addEventListener('abort', () => {
      this.sessions.delete(session);
      this.gate.close(session);
    });
  }

  /** Opens the proxy's port. */
  open(): Promise<Server> {
    return this.serve(PROXY_PORT, (socket) => this.proxy.accept(socket));
  }

  /** Bridges just those local ports that a rule or a grant names. */
  async follow(policy: Policy): Promise<void> {
    if (!this.sandbox.listen) return;
    const { routes, repositoryGrants: standing } = this.services;
    const grants = [...this.sessions].flatMap((one) => [...one.grants, ...standing.usable(one.workspace)]);
    // A port in `sandbox.ports` is for a server of the session's own.
    const bridged = routes
      .localPortsOpenedBy(policy, grants)
      .filter((port) => port !== PROXY_PORT && !policy.sandbox.ports.includes(port));

    for (const [port, server] of this.servers) {
      if (port === PROXY_PORT || bridged.includes(port)) continue;
      this.servers.delete(port);
      server.then((open) => open.close()).catch(() => {});
    }
    // Where a process of the session has the port already, its commands go on reaching that.
    await Promise.allSettled(
      bridged.map((port) => this.serve(port, (socket) => this.proxy.bridge(socket, port))),
    );
  }

  private serve(port: number, accept: (socket: Socket) => void): Promise<Server> {
    const known = this.servers.get(port);
    if (known) return known;
    const forget = (): void => {
      if (this.servers.get(port) === server) this.servers.delete(port);
    };
    const listening = this.sandbox.listen?.(port) ?? this.sandbox.listenOnHost?.();
    if (!listening) throw new Error('this sandbox has no network');
    const server = listening.then((open) =>
      open
        .on('connection', accept)
        .on('error', () => {})
        .once('close', forget),
    );
    this.servers.set(port, server);
    server.catch(forget);
    return server;
  }
}

/** The networks of one session's sandboxes, which sessions that share those sandboxes share too. */
class Networks {
  readonly bySandbox = new Map<Ports, Network>();
}

/** Gives a command its way out. One that runs unconfined has the user's own network, and no placeholders. */
export async function connectCommand(
  call: Call,
  sandbox: Ports,
  launch: {
    env: Record<string, string>;
    /** The command's text. */
    text?: string;
    brokers?: Broker[];
    waiting?(review: string, askHere: boolean): void;
  },
  verdict: ServedCommand['verdict'] = { pushes: [], limitKeys: [] },
): Promise<CommandNetwork> {
  const { session, policy } = call;
  const { env, brokers } = launch;
  const { home, services } = call;
  const placeholders = new Placeholders(home, session, call.secrets);
  const secretVariables = placeholders.prepare(policy, env);
  const disguises = placeholders.disguises(policy);
  if (!sandbox.listen && !sandbox.listenOnHost) {
    const none = async (): Promise<Connections> => ({ reached: [], refused: false, notes: [] });
    return { variables: {}, disguises, report: none, stop: none };
  }

  const { bySandbox } = session.sandboxes.attachments.of(Networks);
  const network = bySandbox.get(sandbox) ?? new Network(sandbox, services, session.sandboxes.closed);
  bySandbox.set(sandbox, network);
  network.join(session);
  // A session's first command waits longest for this, so it starts before the rest.
  const ready = Promise.all([network.open(), network.follow(policy)]);
  // The sandbox may fail before it comes to wait for this.
  ready.catch(() => {});
  const opensTls =
    policy.secrets.length > 0 ||
    [...policy.netRules, ...call.scopes].some(
      ({ methods, net = [], except = [] }: Partial<Rule>) =>
        methods ?? [...net, ...except].some((text) => /:\/\/[^/]*\/./.test(text)),
    );
  const hasOwnLoopback = sandbox.listen !== undefined;
  const seenAs = hasOwnLoopback ? '/tmp' : realpathSync.native(session.tempFolder);
  const place = (text: string, mode?: number): string =>
    `${seenAs}/${placeFile(session.tempFolder, text, mode)}`;
  const trust = await trustVariables(services.routes.outside, place, opensTls);
  const registries = registryVariables(env, home, place, disguises);
  const brokered = await prepareBrokers({ call, env, brokers, tempFolderInside: seenAs }, place);
  const port = hasOwnLoopback ? PROXY_PORT : ((await network.open()).address() as AddressInfo).port;
  // The command has the terminal, and could imitate a question or type its answer, so nobody is asked there.
  const { token, log, waited } = network.gate.enter({ call, env, brokers, verdict }, placeholders, (review) =>
    launch.waiting?.(review, false),
  );
  const closedPorts = watchClosedPorts(sandbox, launch.text ?? '');
  return {
    variables: {
      ...registries,
      ...proxyVariables(token, port, hasOwnLoopback),
      ...trust,
      ...standInVariables(port, token),
      ...brokered,
      ...secretVariables,
    },
    ready,
    waited,
    disguises,
    async report() {
      await log.flush();
      return { reached: log.reached, refused: log.anyRefused, notes: log.takeNotes() };
    },
    async stop(failure) {
      await log.stop();
      const notes = network.gate.takeNotes(session);
      return {
        reached: log.reached,
        refused: log.anyRefused,
        notes: [...notes, ...registryAdvice(failure)],
        missed: [
          ...(notes.length > 0 ? [] : networkAdvice(call, failure, closedPorts(failure))),
          ...log.explain(failure),
        ],
      };
    },
  };
}

/** After a policy or a grant changed: closes what is no longer allowed, and bridges what now is. */
export function reconsiderConnections(session: Session, policy: Policy): void {
  for (const network of session.sandboxes.attachments.find(Networks)?.bySandbox.values() ?? []) {
    network.gate.reconsider();
    network.follow(policy).catch(logError);
  }
}
