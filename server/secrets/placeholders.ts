// A sandbox never gets a secret of the policy. It gets a random placeholder, and the proxy swaps the value in for
// requests to the hosts that the secret names.
import { exec } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import type { SecretSpec } from '../../policy-schema/schema';
import type { Secret, ConnectionRequest } from '../egress/gatekeeper';
import { disguises } from '../egress/swap';
import type { Policy } from '../policy/policy';
import type { Session } from '../sessions/session';
import { errorCode, Refusal } from '../support/errors';
import { readSecret } from './sources';
import type { WorkspaceSecrets } from './store';

const COMMAND_TIMEOUT_MS = 60_000;

/** One session's placeholders, and the values that they stand for. The session owns both, and forgets them as it ends. */
export class Placeholders {
  constructor(
    private readonly home: string,
    private readonly session: Pick<Session, 'ended' | 'placeholders' | 'secretValues' | 'secretFetches'>,
    private readonly store: WorkspaceSecrets,
  ) {}

  /** Reads the values afresh, as a command starts. Gives the variables that a sandbox gets in their place. */
  prepare({ secrets }: Policy, env: Record<string, string>): Record<string, string> {
    for (const spec of secrets) {
      const value = readSecret(spec, env, this.home);
      this.learn(JSON.stringify(spec.from), value);
    }
    return Object.fromEntries(secrets.map(({ name }) => [name, this.placeholder(name)]));
  }

  /** What a command's output must not repeat, and what stands there instead. */
  disguises({ secrets }: Policy): Map<string, string> {
    return disguises(secrets.flatMap((spec) => this.known(spec) ?? []));
  }

  /** The secrets that a request's host may know. `tell` hears of those that it should get, and cannot. */
  async toward(
    { secrets }: Policy,
    request: ConnectionRequest,
    tell: (note: string) => void,
  ): Promise<Secret[]> {
    const found: Secret[] = [];
    for (const spec of secrets) {
      const destinations = this.store.destinationsOf(spec);
      if (!destinations.includesHost(request.destination)) continue;
      const due = destinations.includesRequest(request);
      try {
        if (due) await this.require(spec);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        tell(`The secret ${spec.name} was not sent: ${error.message}. Only the user can fix that.`);
        continue;
      }
      const secret = this.known(spec);
      if (secret) found.push({ ...secret, isDue: due });
    }
    return found;
  }

  private learn(source: string, value: string | undefined): void {
    this.store.add(value);
    if (value && !this.session.ended.aborted) this.session.secretValues.set(source, value);
  }

  private placeholder(name: string): string {
    const { placeholders, ended } = this.session;
    const placeholder = placeholders.get(name) ?? `airlock-placeholder-${randomBytes(12).toString('hex')}`;
    if (!ended.aborted) placeholders.set(name, placeholder);
    return placeholder;
  }

  private known({ name, from }: SecretSpec): Omit<Secret, 'isDue'> | undefined {
    const value = this.session.secretValues.get(JSON.stringify(from));
    return value === undefined ? undefined : { placeholder: this.placeholder(name), value };
  }

  private async require(spec: SecretSpec): Promise<void> {
    const { env, file, command } = spec.from;
    if (command && !this.known(spec)) await this.fetch(JSON.stringify(spec.from), command);
    const value = this.known(spec)?.value;
    if (value === undefined) {
      throw new Refusal(
        env
          ? `the variable ${env} is not set`
          : file
            ? `${file} is empty or unreadable`
            : 'its command printed nothing',
      );
    }
    if (/[^ -~]/.test(value)) throw new Refusal('its value must be one line of ASCII text');
  }

  private fetch(source: string, command: string): Promise<void> {
    const run = async (): Promise<void> => {
      const running = promisify(exec)(command, {
        cwd: this.home,
        timeout: COMMAND_TIMEOUT_MS,
        windowsHide: true,
      });
      running.child.stdin?.end();
      // What a failed command printed may hold the value.
      const { stdout } = await running.catch((error: { code?: unknown }) => {
        const status =
          typeof error.code === 'number' ? `status ${error.code}` : (errorCode(error) ?? 'stopped');
        throw new Refusal(`its command failed (${status})`);
      });
      this.learn(source, stdout.trim());
    };
    const { secretFetches } = this.session;
    const fetching = secretFetches.get(source) ?? run().finally(() => secretFetches.delete(source));
    secretFetches.set(source, fetching);
    return fetching;
  }
}
