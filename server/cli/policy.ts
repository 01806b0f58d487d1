import type { Command } from 'commander';

export function addPolicyCommand(program: Command): void {
  program.command('policy');
}
