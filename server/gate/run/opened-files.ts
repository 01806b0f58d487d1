import { realpathSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TracedAccess } from '../../protocol/trace';
import { Refusal } from '../../support/errors';
import { bytesOf, readEntry } from '../../workspace/files/entries';
import type { Call } from '../call';
import { tracedAccess } from '../ruling';
import { findSystemProgram } from '../../sandbox/programs';

const MAX_FILES = 10_000;
/** `PID openat(FD<FOLDER>, "NAME", FLAGS…) = RESULT`, with every name in hexadecimal escapes. */
const OPEN = /^\d+ +\w+\((?:[\w-]+<([\\x\da-f]*)>, )?"([\\x\da-f]*)", (.*)\) += (-1|\d+)/;

const decode = (escaped: string): string => Buffer.from(escaped.replaceAll('\\x', ''), 'hex').toString();

/** Finds the files that a command opens, with strace. The command can write to strace's log, so this is no proof. */
export class OpenedFiles {
  /** Whether the command tried to open a file that a rule denies. */
  refused = false;
  private readonly log: string;
  private readonly strace: string;

  constructor(private readonly call: Call) {
    const strace = findSystemProgram('strace');
    if (!strace) throw new Refusal('--trace-files needs strace; install that package');
    // A sandbox on NixOS has the program, but not every link that leads to it.
    this.strace = realpathSync(strace);
    this.log = join(call.session.makeTempFolder(), `.opened-${call.id}`);
  }

  around(argv: string[]): string[] {
    const only = ['-e', 'trace=/^open(at2?)?$', '-e', 'status=successful,failed', '-e', 'signal=none'];
    return [this.strace, '-f', '-qq', '-y', '-xx', '--seccomp-bpf', ...only, '-o', this.log, '--', ...argv];
  }

  async record(): Promise<void> {
    const { call } = this;
    const log = readEntry(this.log);
    rmSync(this.log, { force: true });
    const judge = call.judge();
    const accesses = new Map<string, TracedAccess>();
    for (const line of log?.type === 'file' ? bytesOf(log).toString().split('\n') : []) {
      const [, folder, name, flags = '', result] = OPEN.exec(line) ?? [];
      if (name === undefined) continue;
      const target = resolve(folder ? decode(folder) : call.request.cwd, decode(name));
      const action = /O_WRONLY|O_RDWR/.test(flags) ? 'write' : 'read';
      const verdict = judge.access({ action, target, cwd: '/', canonical: true });
      // The sandbox has places of its own, such as /proc, that the policy says nothing about.
      const denied = result === '-1' && verdict.effect === 'deny' && verdict.rule !== null;
      this.refused ||= denied;
      if (accesses.size >= MAX_FILES) continue;
      const access = tracedAccess(verdict, result === '-1' ? 'failed' : 'executed');
      const undecided = { effect: 'allow', rule: null, source: null, reason: undefined } as const;
      accesses.set(
        `${action} ${target}`,
        denied ? { ...access, outcome: 'denied' } : { ...access, ...undecided },
      );
    }
    await call.record({ type: 'accesses', call: call.id, accesses: [...accesses.values()] });
  }
}
