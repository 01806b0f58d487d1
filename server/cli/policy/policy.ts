import { Argument, type Command, Option } from 'commander';
import { ALLOWED_KINDS, type AllowedKind } from '../../protocol/words/remedies';
import type { LintOptions } from './lint';
import type { ReplayOptions } from './replay';
import type { SuggestOptions } from './suggest';
import { withQueryOptions } from '../trace/query';

export function addPolicyCommand(program: Command): void {
  const policy = program.command('policy').description('lint, test, improve and trust policy files');

  policy
    .command('lint')
    .description('find mistakes in a policy file; exits 1 for an error')
    .argument('[file]', "by default, each layer's file")
    .option('--json', 'print a JSON object for each finding')
    .addOption(new Option('--sarif', 'print a SARIF log').conflicts('json'))
    .option('--strict', 'exit 1 for warnings too')
    .action(async (file: string | undefined, options: LintOptions) => {
      const { lint } = await import('./lint');
      await lint(file, options);
    });

  policy
    .command('test')
    .description("run a policy's tests; exits 1 if any fails")
    .argument('[file]', "by default, each layer's file")
    .option('--json', 'print a JSON object for each test')
    .action(async (file: string | undefined, options: { json?: boolean }) => {
      const { test } = await import('./test');
      test(file, options);
    });

  withQueryOptions(policy.command('replay'))
    .description('list the past decisions that a policy would make differently; exits 1 if there are any')
    .argument('[file]', "by default, the workspace's policy")
    .option(
      '--calls <file>',
      "replay the saved output of `airlock trace --json`, in place of this machine's traces",
    )
    .option('--json', 'print a JSON object for each such decision')
    .action(async (file: string | undefined, options: ReplayOptions) => {
      const { replay } = await import('./replay');
      await replay(file, options);
    });

  withQueryOptions(policy.command('suggest'))
    .description('propose rules that allow what you keep approving')
    .argument('[file]', "by default, the workspace's policy")
    .option('--write', 'add them to the file')
    .option('--json', 'print a JSON object for each rule, in place of the diff')
    .action(async (file: string | undefined, options: SuggestOptions) => {
      const { suggest } = await import('./suggest');
      await suggest(file, options);
    });

  policy
    .command('allow')
    .description(
      'open a hidden file, a variable, a socket or a private host to agents, by an edit of the policy',
    )
    .addArgument(new Argument('<kind>').choices(ALLOWED_KINDS))
    .argument('<value>', 'such as .env, DATABASE_URL, /var/run/docker.sock or mirror.example.com:443')
    .option('--dry-run', 'print the edit, and change nothing')
    .action(async (kind: AllowedKind, value: string, options: { dryRun?: boolean }) => {
      const { allow } = await import('./allow');
      allow(kind, value, options);
    });

  policy
    .command('trust')
    .description("put this workspace's policy in force, after a summary of what it loosens")
    .option('--yes', 'do not ask')
    .option('--json', 'print a JSON object and do not ask; only --yes then trusts it')
    .action(async (options: { yes?: boolean; json?: boolean }) => {
      const { trust } = await import('./trust');
      await trust(options);
    });
}
