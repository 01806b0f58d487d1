import { Argument, type Command } from 'commander';
import bashScript from './bash.sh';

const HOW_TO_LOAD = `
To load it in every new shell, add one line:
  ~/.bashrc                     eval "$(airlock completion bash)"
  ~/.zshrc, after compinit      eval "$(airlock completion zsh)"
  ~/.config/fish/config.fish    airlock completion fish | source`;

async function printScript(shell: string): Promise<void> {
  // The library's script for Bash passes the typed line to `eval`, so Tab would carry out a `$(…)` or a `>` in it.
  if (shell === 'bash') return void process.stdout.write(bashScript);
  const { script } = await import('@bomb.sh/tab');
  script(shell, 'airlock', 'airlock');
}

export function addCompletionCommands(program: Command): void {
  program
    .command('completion')
    .description('print a script that makes Tab complete these commands')
    .addArgument(new Argument('<shell>', 'your shell').choices(['bash', 'zsh', 'fish']))
    .addHelpText('after', HOW_TO_LOAD)
    .action(printScript);
  // The scripts call this at each Tab.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => {
      const { printCandidates } = await import('./candidates');
      printCandidates(program, words);
    });
}
