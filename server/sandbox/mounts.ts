import { readFileSync } from 'node:fs';

/** Reads the mount points from /proc/self/mountinfo, which spells spaces and backslashes in octal. */
export function parseMountPoints(mountinfo: string): string[] {
  return mountinfo
    .split('\n')
    .flatMap((line) => line.split(' ')[4] ?? [])
    .map((path) =>
      path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
    );
}

export function mountPoints(): string[] {
  return process.platform === 'linux' ? parseMountPoints(readFileSync('/proc/self/mountinfo', 'utf8')) : [];
}
