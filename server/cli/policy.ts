import type { Command } from 'commander';

export function addPolicyCommand(program: Command): void {
  const policy = program.command('policy').description('check and trust policy files');

  policy
    .command('lint')
    .description('find mistakes in a policy file')
    .argument('[file]', "by default, each layer's file")
    .option('--json', 'print a JSON object for each finding')
    .action(async (file: string | undefined, options: { json?: boolean }) => {
      const { lint } = await import('./policy-lint');
      lint(file, options);
    });

  policy
    .command('trust')
    .description("put this workspace's policy in force, after a summary of what it loosens")
    .option('--yes', 'do not ask')
    .action(async (options: { yes?: boolean }) => {
      const { trust } = await import('./policy-trust');
      await trust(options);
    });
}
