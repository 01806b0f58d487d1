// Signs commits and tags for git in the sandbox, and checks signatures against the user's keys. The key stays outside.
// The daemon makes up the signing program's arguments itself, and takes only the text to sign from the command.
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { StandInRequest } from '../../../egress/stand-ins/channel';
import { describeError, Refusal } from '../../../support/errors';
import { sha256 } from '../../../support/ids';
import { oneLine, shellQuote } from '../../../support/text';
import type { Call } from '../../call';
import { admitAccess } from '../../kinds/access';
import type { Broker, ServedCommand } from '../broker';
import signerScript from './signer.sh';
import { type Answer, type Format, Signer, USUAL_PROGRAMS } from './signer';

/** Rules know a signature as a call of this tool. */
const TOOL = 'airlock/git-sign';
/** With this status `signer.sh` runs the real program in the sandbox. */
const NOT_THE_USERS = 124;
const MAX_OBJECT_BYTES = 8 * 1024 * 1024;

const ID = '[0-9a-f]{40}(?:[0-9a-f]{24})?';
const WHO = '[^\\n<>]*<[^\\n<>]*> \\d+ [+-]\\d{4}';
const OBJECTS = {
  commit: new RegExp(`^tree ${ID}\\n(?:parent ${ID}\\n)*author ${WHO}\\ncommitter ${WHO}\\n`),
  tag: new RegExp(`^object ${ID}\\ntype (?:commit|tree|blob|tag)\\ntag \\S+\\ntagger ${WHO}\\n`),
};

const isFormat = (word: string): word is Format => Object.hasOwn(USUAL_PROGRAMS, word);

/** One run of the stand-in. A method gives null where the command is to run the real program itself. */
class SigningRequest {
  constructor(
    private readonly request: StandInRequest,
    private readonly command: ServedCommand,
    private readonly signer: Signer,
    private readonly format: Format,
  ) {}

  async answer(): Promise<Answer | null> {
    const { request, command, format } = this;
    const [, action = '', key = '', signature = '', principal = '', time = ''] = request.args;
    if (
      format !== 'ssh' &&
      request.env.GNUPGHOME !== undefined &&
      request.env.GNUPGHOME !== command.env.GNUPGHOME
    )
      return null;
    if (action === 'sign') return this.sign(key);
    if (format !== 'ssh') return action === 'verify' ? this.verifyWithGpg(signature) : null;
    if (action === 'find-principals' || action === 'verify')
      return this.verifyWithSsh(action, key, signature, principal, time);
    const found = action === 'default-key' ? await this.signer.defaultKey() : undefined;
    return found ? { status: 0, stdout: Buffer.from(`${found}\n`), stderr: Buffer.alloc(0) } : null;
  }

  private async sign(asked: string): Promise<Answer | null> {
    const { format, signer } = this;
    const key = format === signer.format ? await signer.key() : undefined;
    if (key === undefined || key !== this.outside(asked)) {
      this.command.log.tell(
        "Git signed, or tried to, without the user's keys. Only the key that git's configuration names for this workspace signs from outside the sandbox; `git config user.signingKey KEY`, as a command of its own, chooses it.",
      );
      return null;
    }
    const text = await this.readInput();
    const call = await this.admit(text, key);
    let answer: Answer | undefined;
    try {
      return (answer = await this.signWith(key, text));
    } finally {
      if (answer?.status !== 0) await call.record(call.outcome('failed', 'No signature was made.'));
    }
  }

  private signWith(key: string, text: Buffer): Promise<Answer> {
    if (this.format !== 'ssh') return this.run(['--status-fd=2', '-bsau', key], text);
    // Signing programs other than ssh-keygen take only the files that git would give them.
    return this.inFolder(async (folder) => {
      const [object, publicKey] = [join(folder, 'object'), join(folder, 'key')];
      const isSpelledOut = key.startsWith('key::');
      await writeFile(object, text);
      if (isSpelledOut) await writeFile(publicKey, key.slice('key::'.length), { mode: 0o600 });
      const file = isSpelledOut ? publicKey : resolve(this.command.call.root, key);
      const answer = await this.run(['-Y', 'sign', '-n', 'git', '-f', file, object]);
      return answer.status === 0 ? { ...answer, stdout: await readFile(`${object}.sig`) } : answer;
    });
  }

  private async admit(bytes: Buffer, key: string): Promise<Call> {
    const text = bytes.toString();
    const [object] = Object.entries(OBJECTS).find(([, shape]) => shape.test(text)) ?? [];
    if (!object) throw new Refusal("the user's key signs only commits and tags.");
    const subject = oneLine(/\n\n(.*)/.exec(text)?.[1] ?? '');
    const args = { object, subject, key, sha256: sha256(bytes) };
    const call = this.command.call.another({
      tool: TOOL,
      args,
      signal: this.request.signal,
      waiting: undefined,
    });
    const ruling = await admitAccess(call, { action: 'tool', target: TOOL });
    if (!ruling.allowed)
      throw new Refusal(
        `the ${object} was not signed. ${ruling.reason} A rule that allows the tool \`${TOOL}\` lets git sign.`,
      );
    return call;
  }

  private verifyWithGpg(signature: string): Promise<Answer> {
    // A signature of the command's making must not send gpg to a key server, or add to the user's keys.
    const quiet = ['--keyid-format=long', '--no-auto-key-retrieve', '--no-auto-key-import'];
    const options = [...(this.format === 'openpgp' ? quiet : []), '--status-fd=1', '--verify'];
    return this.withSignature(signature, async (file) =>
      this.run([...options, file, '-'], await this.readInput()),
    );
  }

  private verifyWithSsh(
    action: string,
    asked: string,
    signature: string,
    principal: string,
    time: string,
  ): Promise<Answer> | null {
    const signers = this.signer.file('gpg.ssh.allowedsignersfile');
    if (signers !== this.outside(asked)) return null;
    const revoked = this.signer.file('gpg.ssh.revocationfile');
    const when = /^\d+Z?$/.test(time) ? [`-Overify-time=${time}`] : [];
    return this.withSignature(signature, async (file) => {
      const args = ['-Y', action, '-f', signers, '-s', file, ...when];
      if (action !== 'verify') return this.run(args);
      const more = ['-n', 'git', '-I', principal, ...(revoked && existsSync(revoked) ? ['-r', revoked] : [])];
      return this.run([...args, ...more], await this.readInput());
    });
  }

  /** Spells a key as the configuration outside does. The sandbox's home folder may lie elsewhere. */
  private outside(key: string): string {
    const { HOME } = this.request.env;
    const { home } = this.command.call;
    return this.format === 'ssh' && HOME && key.startsWith(`${HOME}/`)
      ? join(home, key.slice(HOME.length))
      : key;
  }

  private async readInput(): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of this.request.input() as AsyncIterable<Buffer>) {
      if ((length += chunk.length) > MAX_OBJECT_BYTES)
        throw new Refusal('this is too long for a commit or a tag.');
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  private run(args: string[], input: Buffer = Buffer.alloc(0)): Promise<Answer> {
    return this.signer.run(this.format, args, input, this.request.signal);
  }

  private withSignature(signature: string, use: (file: string) => Promise<Answer>): Promise<Answer> {
    return this.inFolder(async (folder) => {
      await writeFile(join(folder, 'signature'), `${signature}\n`);
      return use(join(folder, 'signature'));
    });
  }

  /** Commands cannot reach this folder. */
  private async inFolder(use: (folder: string) => Promise<Answer>): Promise<Answer> {
    const folder = await mkdtemp(join(this.command.call.session.sandboxes.folder, 'signing-'));
    return use(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }
}

export const signing: Broker = {
  name: 'signing',

  async prepare({ place, placeStandIn }) {
    const standIn = placeStandIn();
    const placeSigner = (format: Format): string => {
      const values = { STAND_IN: standIn, FORMAT: format, PROGRAM: USUAL_PROGRAMS[format], NOT_THE_USERS };
      const fill = (_: string, name: keyof typeof values): string => shellQuote(`${values[name]}`);
      return place(signerScript.replace(/@([A-Z_]+)@/g, fill), 0o755);
    };
    const ssh = placeSigner('ssh');
    const settings = [
      `gpg.program=${placeSigner('openpgp')}`,
      `gpg.x509.program=${placeSigner('x509')}`,
      `gpg.ssh.program=${ssh}`,
      `gpg.ssh.defaultKeyCommand=${shellQuote(ssh)} -Y default-key`,
    ];
    // This is how `git -c` hands settings on, so they hold over a repository's own.
    return { GIT_CONFIG_PARAMETERS: settings.map(shellQuote).join(' ') };
  },

  async serve(request, command) {
    const [format = '', action] = request.args;
    if (!isFormat(format)) throw new Refusal(`there is no signature format called ${oneLine(format)}`);
    const { call, env, log } = command;
    try {
      if (call.halt) throw new Refusal(call.halt);
      const answer = await new SigningRequest(
        request,
        command,
        await Signer.find(call, env),
        format,
      ).answer();
      if (!answer) return NOT_THE_USERS;
      request.stdout.write(answer.stdout);
      request.stderr.write(answer.stderr);
      if (action === 'sign' && answer.status !== 0)
        log.tell(
          `Signing failed outside the sandbox: ${String(answer.stderr).replace(/^\[GNUPG:.*\n/gm, '')}`,
        );
      return answer.status === NOT_THE_USERS ? 1 : answer.status;
    } catch (error) {
      // Git does not always show what its signing program said.
      log.tell(describeError(error));
      throw error;
    }
  },
};
