import { once } from 'node:events';
import { mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { basename, dirname, join, relative } from 'node:path';
import type { Level } from '../../protocol/decision';
import { isWithin } from '../../support/paths';
import { isVariableName, shellQuote } from '../../support/text';
import { mergeVariables } from '../environment';
import { removeTree, tryLstat } from '../files';
import { furnishHome } from '../home';
import { HostKnowledge } from '../host-knowledge';
import { HostSandbox, type PreparedCommand } from '../host/host-sandbox';
import type { Command, SandboxOptions } from '../sandbox';
import { UserGit } from '../user-setup/git/user-git';
import { Openings } from '../user-setup/openings';
import { describeWithheld } from '../withheld';
import { findClosedPorts, isOwnPort } from './local-ports';
import { rulesFor, sightUnder } from './rules';
import { installMktemp, makeUserFolders, pathWithMktemp, temporaryVariables } from './temporary-files';
import { SYSTEM_PATH, SeatbeltWorker } from './worker';
import { describeError } from '../../support/errors';

export interface SeatbeltSettings {
  /** Airlock's proxy for this session, on the host's loopback. Without it there is no network. */
  proxyPort?: number;
  worker?: [node: string, script: string];
  knowledge?: HostKnowledge;
}

/** The library points these at the proxy without its password. Unset, their tools fall back on HTTPS_PROXY. */
const LIBRARY_VARIABLES = 'GRPC_PROXY grpc_proxy FTP_PROXY ftp_proxy DOCKER_HTTP_PROXY DOCKER_HTTPS_PROXY';
/** Java would reach the loopback by an IPv6 spelling, which no rule of a profile can name. */
const JAVA_VARIABLES = { JAVA_TOOL_OPTIONS: '-Djava.net.preferIPv4Stack=true' };

/** Runs commands on the real files as at `checked`, under a profile that the kernel enforces. */
export class SeatbeltSandbox extends HostSandbox {
  override readonly level: Level = 'confined';
  private readonly worker: SeatbeltWorker;
  private readonly git = new UserGit({ ...this.options, folder: this.folder }, (note) =>
    this.pendingNotes.push(note),
  );
  private proxy: Server | undefined;
  private home: Promise<string> | undefined;
  private userFolders: Promise<string[]> | undefined;
  /** The name of its folders within the user's own temporary and cache folders. */
  private readonly suffix = `airlock-${basename(this.folder)}`;

  constructor(
    options: SandboxOptions,
    private readonly seatbelt: SeatbeltSettings = {},
  ) {
    super(options);
    const program = seatbelt.worker ?? [process.execPath, join(__dirname, 'seatbelt-worker.js')];
    this.worker = new SeatbeltWorker(program, join(this.folder, 'worker'));
  }

  async listenOnHost(): Promise<Server> {
    const proxy = (this.proxy = createServer());
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    this.seatbelt.proxyPort = (proxy.address() as AddressInfo).port;
    return proxy;
  }

  findOwnServer(port: number): ((host: string) => Promise<Socket>) | null {
    if (!isOwnPort(this.pids, port)) return null;
    return async (host) => {
      const socket = connect({ host, port, allowHalfOpen: true });
      await once(socket, 'connect');
      return socket;
    };
  }

  override async close(): Promise<string[]> {
    this.proxy?.close();
    const problems = await super.close();
    await this.worker.close();
    for (const folder of (await this.userFolders?.catch(() => [])) ?? [])
      await removeTree(folder).catch((error: unknown) => problems.push(describeError(error)));
    return problems;
  }

  protected override async prepare(command: Command): Promise<PreparedCommand> {
    const { scans, toolchains } = (this.seatbelt.knowledge ??= new HostKnowledge());
    mkdirSync(join(this.folder, 'home'), { recursive: true });
    const openings = await Openings.find(this.options, command, toolchains, await this.git.prepare(command));
    const HOME = await (this.home ??= this.makeHome(command, openings));
    // Tests run this class on the library's Linux back end, which has none of Apple's folders or programs.
    const isMac = process.platform === 'darwin';
    const userFolders = isMac ? await (this.userFolders ??= makeUserFolders(this.suffix)) : [];
    const privateFolders = [HOME, realpathSync.native(this.temporary), ...userFolders];
    const rules = await rulesFor(this.options, command, privateFolders, openings, scans);
    if (isMac) rules.closedPorts = this.closedPortsFor(command);
    const script = 'eval "$AIRLOCK_START"';
    const wrapped = await this.worker.wrap({ script, rules, proxyPort: this.seatbelt.proxyPort });

    // The command's variables are set only inside, where a PATH or BASH_ENV of its choosing can do no harm.
    const { argv, env } = await super.prepare(command);
    const own = { HOME, PATH: pathWithMktemp(env.PATH ?? SYSTEM_PATH, HOME) };
    const exported = Object.entries(
      mergeVariables(env, JAVA_VARIABLES, temporaryVariables(this.temporary, this.suffix), own),
    )
      .filter(([name]) => isVariableName(name))
      .map(([name, value]) => `${name}=${shellQuote(value)}`);
    const start = `unset AIRLOCK_START ${LIBRARY_VARIABLES}; export ${exported.join(' ')}; exec -- ${argv.map(shellQuote).join(' ')}`;
    return {
      argv: ['/bin/bash', '--norc', '-c', wrapped],
      env: { PATH: SYSTEM_PATH, AIRLOCK_START: start },
      withheld: describeWithheld(
        command,
        openings.withheldToolchains((path) => sightUnder(rules, path) === 'shown'),
        (path) => sightUnder(rules, path),
      ),
      locked: rules.denyWrite.filter((path) => !rules.allowWrite.some((root) => isWithin(path, root))),
    };
  }

  /** An MCP server runs all day, so it would outlast any list of ports, and it gets none. */
  private closedPortsFor({ hasPrivateProcesses }: Command): number[] | null {
    const { proxyPort } = this.seatbelt;
    if (proxyPort === undefined || hasPrivateProcesses) return null;
    const closed = findClosedPorts(this.pids, proxyPort);
    if (!closed)
      this.pendingNotes.push(
        "The command could not open a local port, because `netstat` did not list the user's own services, which must stay closed to it.",
      );
    return closed;
  }

  /**
   * Makes a private home folder, with links to what may be read in the real one. It is made before any
   * command can reach it.
   */
  private async makeHome(command: Command, openings: Openings): Promise<string> {
    const { plan } = command;
    const home = join(this.folder, 'home');
    mkdirSync(join(this.folder, 'worker'), { recursive: true });
    await furnishHome({ ...this.options, folder: this.folder }, command);
    installMktemp(home);
    // These settings name the user's own store, which cannot be written here.
    rmSync(join(home, '.config/pnpm'), { recursive: true, force: true });

    const linked: string[] = [];
    for (const path of [
      ...plan.readable,
      ...plan.writable,
      ...openings.paths,
      this.options.workspace,
    ].sort()) {
      if (
        !isWithin(this.options.home, path) ||
        !tryLstat(path) ||
        linked.some((outer) => isWithin(outer, path))
      )
        continue;
      const link = join(home, relative(this.options.home, path));
      if (tryLstat(link)) continue;
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(path, link);
      linked.push(path);
    }
    return realpathSync.native(home);
  }
}
