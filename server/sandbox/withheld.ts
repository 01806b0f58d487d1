// What a command did not get that it would have had outside the sandbox. These are facts, from which the gate can
// explain a failure. They hold names and paths, and never a value or a file's content.

import { statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { oneLine } from '../support/text';
import { canonicalOrSame } from '../workspace/paths/canonical';
import { sortVariables } from './environment';
import { tryLstat } from './files';
import type { Command, Withheld, WithheldToolchain } from './sandbox';

const USUAL_SOCKETS = [
  '/var/run/docker.sock',
  '/run/podman/podman.sock',
  '/var/run/postgresql/.s.PGSQL.5432',
  '/var/run/mysqld/mysqld.sock',
  '/nix/var/nix/daemon-socket/socket',
];

function isSocket(path: string): boolean {
  try {
    return isAbsolute(path) && statSync(path).isSocket();
  } catch {
    return false;
  }
}

function socketsOf({ env, plan }: Command): string[] {
  const inRuntimeFolder = ['docker.sock', 'podman/podman.sock'].map((name) =>
    join(env.XDG_RUNTIME_DIR ?? '/run', name),
  );
  const named = Object.values(env).map((value) => value.replace(/^unix:(\/\/|path=)/, ''));
  return [...new Set([...named, ...USUAL_SOCKETS, ...inRuntimeFolder])].filter(
    (path) => isSocket(path) && !plan.sockets.includes(path),
  );
}

/** `sight` says what a command has at a canonical path. */
export function describeWithheld(
  command: Command,
  toolchains: WithheldToolchain[],
  sight: (path: string) => 'shown' | 'hidden' | 'outside',
): Withheld {
  return {
    variables: () => sortVariables(command).withheld,
    sockets: () => socketsOf(command),
    toolchains,
    whyAbsent(path) {
      const seen = tryLstat(path) ? sight(canonicalOrSame(path)) : 'shown';
      return seen === 'shown' ? null : seen;
    },
  };
}

/** Another version of a program may run in the place of a withheld one and succeed, so every such command is told. */
export function notesOnReplacedPrograms(toolchains: WithheldToolchain[]): string[] {
  return toolchains
    .filter(({ replaced }) => replaced.length > 0)
    .map(({ folder, replaced }) => {
      const names = oneLine(replaced.slice(0, 5).join(', ')) + (replaced.length > 5 ? ' and more' : '');
      return `Some programs in ${oneLine(folder)} are closed to commands, so other versions from later on PATH run instead: ${names}. The user can open them, or the places that they link to, with a \`read\` rule.`;
    });
}
