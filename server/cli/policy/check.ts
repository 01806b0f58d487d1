import type { Command } from 'commander';
import { ACTIONS, LEVELS } from '../../protocol/decision';
import { SHELLS } from '../../protocol/run';
import type { CheckOptions } from './check-run';
import { collect } from '../options';

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .summary('ask whether the policy allows something, and why')
    .description(
      'Ask whether the policy allows something, as in `airlock check read .env`. Nothing is carried out. Exits 1 unless it is allowed.',
    )
    .argument('[action]', ACTIONS.join(', '))
    .argument('[target]', 'a path, a command in quotes, a host or URL, a tool, or a kind of subagent')
    .option('--batch', 'read requests from stdin and print decisions, a JSON object per line')
    .option('--policy <file>', 'judge by this file alone, as if it were trusted')
    .option('--agent <name>', 'the agent that asks')
    .option('--user <name>', 'the user that asks')
    .option('--task <name>', "the session's task")
    .option('--label <name>', 'a label that the session carries; may be repeated', collect)
    .option('--method <method>', 'the HTTP method of a URL')
    .option('--args <json>', "a tool's arguments")
    .option('--time <time>', 'when it is asked, in ISO 8601')
    .option('--level <level>', `${LEVELS.join(', ')} (default: this machine's)`)
    .option('--shell <shell>', `${SHELLS.join(' or ')} (default: powershell on Windows, and bash elsewhere)`)
    .option('--json', 'print JSON')
    .action(async (action: string | undefined, target: string | undefined, options: CheckOptions) => {
      const { check } = await import('./check-run');
      await check(action, target, options);
    });
}
