// Only the help of `run`, `mcp` and `hook`. Those commands have bundles of their own, so that they start quickly.
import type { Command } from 'commander';
import { agents } from '../agents';

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .usage('[options] -- <command...>')
    .summary('run a command in the sandbox, and review what it changes')
    .description(
      "Run a command in the sandbox, and review its writes before they land. Exits with the command's status, " +
        '77 where it or any of its changes was refused, and 125 where Airlock itself failed.',
    )
    .argument('<command...>', 'a program and its arguments')
    .option('--session <id>', 'run in this open session, not in one of its own')
    .option('--agent <name>', 'the agent that rules and the trace see (default: terminal)')
    .option('--trace-files', 'also record the files that it opens or fails to open; needs strace')
    .option('--strict', 'for CI: also exit 77 where any access was refused, or cleaning up failed');
}

export function addMcpCommand(program: Command): void {
  program
    .command('mcp')
    .usage('[options] [--name <server> -- <command...>]')
    .summary('give an MCP client tools that follow the policy, or wrap a server')
    .description(
      'An MCP server on stdio, whose read, list, search, write, edit, delete, command and fetch tools follow the policy. ' +
        'With --name and a command, it runs that MCP server in the sandbox, and judges its calls and its writes.',
    )
    .option('--session <id>', 'use this open session, not one of its own')
    .option('--agent <name>', 'the agent that rules and the trace see (default: mcp)')
    .option('--workspace <folder>', 'start in this folder, not the current one')
    .option('--name <server>', "the wrapped server's name in rules, as in `tool: server/*`")
    .option('--env <name>', 'pass this variable to the wrapped server; may be repeated')
    .option('--read <path>', 'let the wrapped server read this file or folder; may be repeated');
}

export function addHookCommand(program: Command): void {
  const names = agents.map(({ name }) => name);
  program
    .command('hook')
    .summary("answer an agent's hook; `init` sets this up")
    .argument('<agent>', `${names.slice(0, -1).join(', ')} or ${names.at(-1)}`)
    .argument('[event]', "the event's name, for a message that does not hold it")
    .description(
      "Answer one of an agent's hook messages, on stdin and stdout. Any failure exits 2, which denies.",
    );
}
