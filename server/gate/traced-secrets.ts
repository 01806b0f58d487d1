import { join } from 'node:path';
import { Stamps } from '../config/files';
import type { Policy } from '../policy/policy';
import { secretValues } from './secrets';

const lastRead = new WeakMap<Policy, Stamps>();

/** The values that traces must leave out. Every append asks, so a secret's file is read only once it has changed. */
export function tracedSecrets(policy: Policy, home: string): string[] {
  if (lastRead.get(policy)?.areCurrent()) return secretValues({ ...policy, secrets: [] }, home);
  const stamps = new Stamps();
  for (const file of policy.secrets.flatMap(({ from }) => from.file ?? []))
    stamps.add(file.startsWith('~/') ? join(home, file.slice(2)) : file);
  lastRead.set(policy, stamps);
  return secretValues(policy, home);
}
