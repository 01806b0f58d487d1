// The built product, told that it runs on macOS, with stand-ins for Apple's programs. Its `sandbox-exec` keeps the
// profile and confines nothing. So this shows what Airlock asks of a Mac, and never what a Mac does.
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../machine';

export const node22 = join(projectRoot, '.cache/code-server/bin/node');

const standIns = (mac) => ({
  '/usr/bin/sandbox-exec': `printf %s "$2" >${mac}/profile; shift 2; exec "$@"`,
  '/usr/bin/getconf': `mkdir -p ${mac}/$1; echo ${mac}/$1/`,
  '/usr/sbin/netstat': `[ -e ${mac}/no-netstat ] || ss -ltnH | awk '{ sub(/.*:/, "", $4); print "tcp4   0   0  127.0.0.1." $4 "   *.*   LISTEN" }'`,
  '/usr/sbin/lsof': 'exec /usr/bin/lsof "$@"',
  '/usr/bin/security': 'grep -q "BEGIN CERTIFICATE" "$5"',
  // The number of Apple's system call means another one on Linux.
  '/usr/bin/perl': 'case $2 in *syscall*) exec cat "/proc/$3/environ" ;; esac; exec /usr/bin/perl "$@"',
});

/** Gives the world's `airlock` as on a Mac, and the profile of its latest command. */
export function pretendMac(world) {
  const mac = join(world.base, 'mac');
  mkdirSync(join(mac, 'dist'), { recursive: true });
  const moved = { '/private/tmp/airlock-': `${mac}/airlock-`, '-u /bin/ps': '-x /bin/ps' };
  for (const [path, script] of Object.entries(standIns(mac))) {
    moved[path] = join(mac, path.replaceAll('/', '-'));
    writeFileSync(moved[path], `#!/bin/sh\n${script}\n`);
    chmodSync(moved[path], 0o755);
  }
  for (const name of readdirSync(join(projectRoot, 'dist')).filter((file) => file.endsWith('.js'))) {
    let text = readFileSync(join(projectRoot, 'dist', name), 'utf8').replace(/^#!.*/, '');
    for (const [before, after] of Object.entries(moved)) text = text.replaceAll(before, after);
    const pretence = `"use strict";Object.defineProperty(process,"platform",{value:"darwin"});`;
    writeFileSync(join(mac, 'dist', name), pretence + text);
  }
  const start = (args, options?) => world.start(node22, [join(mac, 'dist/airlock.js'), ...args], options);
  return {
    folder: mac,
    start,
    airlock: (args, options?) => start(args, options).done,
    allows: (operation, target) => allows(readFileSync(join(mac, 'profile'), 'utf8'), operation, target),
  };
}

/** Reads a profile as nested lists, and throws where its brackets do not match. */
function parse(profile) {
  const open = [[]];
  for (const [token] of profile.matchAll(/;.*|#"[^"]*"|"(?:\\.|[^"\\])*"|[()]|[^\s()]+/g)) {
    if (token === '(') open.push([]);
    else if (token === ')') open.at(-2).push(open.pop());
    else if (token[0] === '#') open.at(-1).push(token.slice(2, -1));
    else if (token[0] !== ';') open.at(-1).push(token[0] === '"' ? JSON.parse(token) : token);
  }
  if (open.length !== 1) throw new Error('a bracket is left open');
  return open[0];
}

/** `target` is a path or a name, or for the network as in `tcp localhost:80` and `unix-socket /path`. */
function matches([kind, ...values], target) {
  const [first, second] = values;
  if (kind === 'subpath') return `${target}/`.startsWith(`${first}/`);
  if (['literal', 'global-name', 'target'].includes(kind)) return target === first;
  if (kind.endsWith('regex')) return new RegExp(first).test(target);
  if (kind === 'require-all') return values.every((filter) => matches(filter, target));
  if (kind === 'require-any') return values.some((filter) => matches(filter, target));
  if (kind === 'require-not') return !matches(first, target);
  if (kind !== 'remote' && kind !== 'local') return false;
  const [protocol, address] = target.split(' ');
  if (first === 'unix-socket') return protocol === first && matches(second, address);
  const isProtocol = first === 'ip' ? ['tcp', 'udp'].includes(protocol) : first === protocol;
  return isProtocol && new RegExp(`^${second.replaceAll('*', '.*')}$`).test(address);
}

/** The last rule that names the operation and matches decides. Failing that, the last that covers it by a wildcard. */
function allows(profile, operation, target) {
  const rules = parse(profile).filter((rule) => {
    const filters = rule.filter((part) => Array.isArray(part) && part[0] !== 'with');
    return filters.length === 0 || filters.some((filter) => matches(filter, target));
  });
  const covers = (name) =>
    typeof name === 'string' && name.endsWith('*') && operation.startsWith(name.slice(0, -1));
  const deciding =
    rules.findLast((rule) => rule.includes(operation)) ?? rules.findLast((rule) => rule.some(covers));
  return deciding?.[0] === 'allow';
}
