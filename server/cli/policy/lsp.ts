import { createRequire } from 'node:module';
import type { Command } from 'commander';

export function addLspCommand(program: Command): void {
  program
    .command('lsp')
    .description('serve the language server for policy files')
    .option('--stdio', 'talk on stdin and stdout, which is the only way')
    .option('--clientProcessId <id>', 'end when this process does')
    // The language server is a bundle of its own, so that no other command pays for loading it.
    .action(() => void createRequire(__filename)('./language-server.js'));
}
