// The user's own way of signing, as git's configuration outside the sandbox has it.
import { execFile } from 'node:child_process';
import { isAbsolute, resolve, sep } from 'node:path';
import { runProgram } from '../../../sandbox/files';
import { type GitSetting, parseGitSetting } from '../../../sandbox/user-setup/git/config-file';
import { isWritableWay, withoutWritableFolders } from '../../../sandbox/user-setup/writable-ways';
import { errorCode, Refusal } from '../../../support/errors';
import { expandHome } from '../../../support/paths';
import { oneLine } from '../../../support/text';
import { safeGitArguments } from '../../../workspace/repository/git';
import type { Call } from '../../call';

export const USUAL_PROGRAMS = { openpgp: 'gpg', x509: 'gpgsm', ssh: 'ssh-keygen' };
export type Format = keyof typeof USUAL_PROGRAMS;

const KEYS = '^(gpg\\.|(user|committer)\\.(signingkey|name|email)$)';

export interface Answer {
  status: number;
  stdout: Buffer;
  stderr: Buffer;
}

export class Signer {
  private constructor(
    private readonly call: Call,
    private readonly env: Record<string, string>,
    private readonly writable: string[],
    /** `isUsers` is set where no command could have written the setting. */
    private readonly settings: (GitSetting & { isUsers: boolean })[],
  ) {}

  /** `env` is the caller's, which leads to the user's agents for keys. */
  static async find(call: Call, env: Record<string, string>): Promise<Signer> {
    const { root, session } = call;
    const { gitFolder } = session.workspace;
    const writable = [root, gitFolder ?? [], session.tempFolder, call.judge().plan().writable].flat();
    const query = ['config', '--null', '--show-scope', '--show-origin', '--get-regexp', KEYS];
    const [words, options] = safeGitArguments(root, call.home, query);
    const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = env;
    // Git fails where nothing is set.
    const { stdout } = await runProgram('git', words, {
      ...options,
      env: { ...options.env, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL },
    }).catch(() => ({ stdout: '' }));

    const settings = [...stdout.matchAll(/([^\0]*)\0file:([^\0]*)\0([^\0]*)\0/g)].map(
      ([, scope, file = '', item = '']) => ({
        ...parseGitSetting(item),
        isUsers: (scope === 'global' || scope === 'system') && !isWritableWay(resolve(root, file), writable),
      }),
    );
    return new Signer(call, withoutWritableFolders(env, writable), writable, settings);
  }

  get format(): string {
    return this.get('gpg.format') ?? 'openpgp';
  }

  /** The key that git signs with in this workspace: a key's id or an identity, a path, or `key::` and a public key. */
  async key(): Promise<string | undefined> {
    const key = this.get('user.signingkey');
    if (this.format !== 'ssh') return key ?? `${this.identity('name')} <${this.identity('email')}>`;
    if (!key) return this.defaultKey();
    return key.startsWith('ssh-') ? `key::${key}` : expandHome(key, this.call.home);
  }

  /** The path of a file that the user's own configuration names. */
  file(key: string): string | undefined {
    const value = this.getUsers(key);
    const path = value && expandHome(value, this.call.home);
    return path && isAbsolute(path) ? path : undefined;
  }

  async defaultKey(): Promise<string | undefined> {
    const command = this.getUsers('gpg.ssh.defaultkeycommand');
    if (!command) return undefined;
    const { stdout } = await this.start('sh', ['-c', command], Buffer.alloc(0));
    const key = /^(?:key::)?((?:ssh|ecdsa|sk)-.*)/.exec(String(stdout))?.[1];
    return key && `key::${key.trim()}`;
  }

  run(format: Format, args: string[], input: Buffer, signal: AbortSignal): Promise<Answer> {
    const names = [`gpg.${format}.program`, ...(format === 'openpgp' ? ['gpg.program'] : [])];
    const program = expandHome(this.getUsers(...names) ?? USUAL_PROGRAMS[format], this.call.home);
    if (program.includes(sep) && (!isAbsolute(program) || isWritableWay(program, this.writable)))
      throw new Refusal(
        `the signing program ${oneLine(program)} lies where commands can change it. The user can move it elsewhere.`,
      );
    return this.start(program, args, input, signal);
  }

  private start(program: string, args: string[], input: Buffer, signal?: AbortSignal): Promise<Answer> {
    return new Promise((done, fail) => {
      const options = { cwd: sep, env: this.env, encoding: 'buffer', signal } as const;
      const child = execFile(program, args, options, (error, stdout, stderr) => {
        const status = error ? error.code : 0;
        if (typeof status === 'number') done({ status, stdout, stderr });
        else
          fail(new Refusal(`${oneLine(program)} could not be run: ${errorCode(error) ?? 'it was ended'}.`));
      });
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  private identity(part: 'name' | 'email'): string {
    const variable = this.env[`GIT_COMMITTER_${part.toUpperCase()}`];
    return variable ?? this.get(`committer.${part}`) ?? this.get(`user.${part}`) ?? '';
  }

  private get(key: string): string | undefined {
    return this.settings.findLast((one) => one.key === key)?.value ?? undefined;
  }

  private getUsers(...keys: string[]): string | undefined {
    return this.settings.findLast(({ key, isUsers }) => isUsers && keys.includes(key))?.value ?? undefined;
  }
}
