import { once } from 'node:events';
import { mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { dirname, join, relative } from 'node:path';
import type { Level } from '../../protocol/decision';
import { isWithin } from '../../support/paths';
import { shellQuote } from '../../support/text';
import { tryLstat } from '../files';
import { furnishHome } from '../home';
import { HostKnowledge } from '../host-knowledge';
import { HostSandbox, type PreparedCommand } from '../host/host-sandbox';
import type { Command, SandboxOptions } from '../sandbox';
import { UserGit } from '../user-setup/git/user-git';
import { Openings } from '../user-setup/openings';
import { describeWithheld } from '../withheld';
import { rulesFor, sightUnder } from './rules';
import { SYSTEM_PATH, SeatbeltWorker } from './worker';

export interface SeatbeltSettings {
  /** Airlock's proxy for this session, on the host's loopback. Without it there is no network. */
  proxyPort?: number;
  worker?: [node: string, script: string];
  knowledge?: HostKnowledge;
}

/** Runs commands on the real files as at `checked`, under a profile that the kernel enforces. */
export class SeatbeltSandbox extends HostSandbox {
  override readonly level: Level = 'confined';
  private readonly worker: SeatbeltWorker;
  private readonly git = new UserGit({ ...this.options, folder: this.folder }, (note) =>
    this.pendingNotes.push(note),
  );
  private proxy: Server | undefined;
  private home: Promise<string> | undefined;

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

  override async close(): Promise<string[]> {
    this.proxy?.close();
    const problems = await super.close();
    await this.worker.close();
    return problems;
  }

  protected override async prepare(command: Command): Promise<PreparedCommand> {
    const { scans, toolchains } = (this.seatbelt.knowledge ??= new HostKnowledge());
    mkdirSync(join(this.folder, 'home'), { recursive: true });
    const openings = await Openings.find(this.options, command, toolchains, await this.git.prepare(command));
    const HOME = await (this.home ??= this.makeHome(command, openings));
    const rules = await rulesFor(
      this.options,
      command,
      [HOME, realpathSync.native(this.temporary)],
      openings,
      scans,
    );
    const script = 'eval "$AIRLOCK_START"';
    const wrapped = await this.worker.wrap({ script, rules, proxyPort: this.seatbelt.proxyPort });

    // The command's variables are set only inside, where a PATH or BASH_ENV of its choosing can do no harm.
    const { argv, env } = await super.prepare(command);
    const exported = Object.entries({ ...env, HOME })
      .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
      .map(([name, value]) => `${name}=${shellQuote(value)}`);
    const start = `unset AIRLOCK_START; export ${exported.join(' ')}; exec -- ${argv.map(shellQuote).join(' ')}`;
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

  /**
   * Makes a private home folder, with links to what may be read in the real one. It is made before any
   * command can reach it.
   */
  private async makeHome(command: Command, openings: Openings): Promise<string> {
    const { plan } = command;
    const home = join(this.folder, 'home');
    mkdirSync(join(this.folder, 'worker'), { recursive: true });
    await furnishHome({ ...this.options, folder: this.folder }, command);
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
