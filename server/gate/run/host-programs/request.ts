// Turns one run of a host program's stand-in into the command that it would be on its own.
import { existsSync } from 'node:fs';
import { isAbsolute, join, normalize } from 'node:path';
import type { StandInRequest } from '../../../egress/stand-ins/channel';
import { Refusal } from '../../../support/errors';
import { isBeneath, isWithin } from '../../../support/paths';
import { isVariableName, oneLine, shellQuote } from '../../../support/text';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import type { AdmittedCommand } from '../../kinds/command';

export interface HostRequest {
  name: string;
  args: string[];
  text: string;
  cwd: string;
}

/**
 * The program gets the caller's variables, and none of the sandbox's. One that the command set for it is written into
 * the text, where rules and the person see it.
 */
function assignments(
  { call, verdict }: AdmittedCommand,
  name: string,
  inside: Record<string, string>,
  outside: Record<string, string>,
): string[] {
  const placeholders = call.policy.secrets.flatMap(({ name, from }) => [name, from.env]);
  const isMeant = (variable: string): boolean =>
    verdict.assigned.includes(variable) || variable.startsWith(`${name.toUpperCase()}_`);
  return Object.entries(inside)
    .filter(([variable]) => isVariableName(variable) && isMeant(variable))
    .filter(([variable, value]) => value !== outside[variable] && !placeholders.includes(variable))
    .map(([variable, value]) => `${variable}=${shellQuote(value)}`);
}

/** `env` is the caller's. */
export function readRequest(
  { args: [, name = '', ...args], cwd, env: inside }: StandInRequest,
  admitted: AdmittedCommand,
  env: Record<string, string>,
): HostRequest {
  if (!admitted.verdict.standIns.includes(name) || !isAbsolute(cwd))
    throw new Refusal(`this command has no stand-in for ${oneLine(name)}`);
  const text = [...assignments(admitted, name, inside, env), ...[name, ...args].map(shellQuote)].join(' ');
  return { name, args, text, cwd };
}

/** The sandbox has folders of its own, whose files nobody has judged and which are other files on the host. */
export function requireRealPlaces({ name, args, cwd }: HostRequest, { call }: AdmittedCommand): void {
  const folder = canonicalOrSame(cwd);
  if (![call.root, ...call.policy.site.worktrees].some((top) => isWithin(top, folder)))
    throw new Refusal(`${name} runs outside the sandbox, so start it from a folder of the workspace.`);
  const temporary = args
    .map((word) => normalize(word.replace(/^[\w-]*=?@?(?=\/)/, '')))
    .filter((path) => path.length < 256 && isBeneath('/tmp', path) && !isWithin(call.root, path))
    .find((path) => existsSync(join(call.session.tempFolder, path.slice('/tmp'.length))));
  if (temporary)
    throw new Refusal(
      `${name} runs outside the sandbox, and cannot see this session's ${oneLine(temporary)}. Pipe that file in, as with \`cat FILE | ${name} … -\`.`,
    );
}

/** Input that is handed on is gone for later programs, as in a `while read` loop. Of `gh` it is known when it reads. */
export function readsInput({ name, args }: HostRequest): boolean {
  if (name !== 'gh') return true;
  const always = /^(secret set|variable set|gist create|auth login|workflow run|(ssh|gpg)-key add)$/;
  return (
    always.test(args.slice(0, 2).join(' ')) || args.some((word) => /(^|[=@]|^-F)(-|\/dev\/stdin)$/.test(word))
  );
}
