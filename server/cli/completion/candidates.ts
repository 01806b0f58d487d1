// Tells the completion library about the program's commands. Its own adapter for commander would never let a shell
// complete a file's name.
import { type Command as TabCommand, type Complete, RootCommand, ShellCompDirective } from '@bomb.sh/tab';
import type { Command } from 'commander';
import { agents } from '../../agents';
import { ACTIONS, LEVELS } from '../../protocol/decision';
import { draftPrograms } from '../draft/start';
import { print } from '../output';

const { ShellCompDirectiveDefault: FILES, ShellCompDirectiveNoFileComp: NO_FILES } = ShellCompDirective;
const agentNames = agents.map(({ name }) => name);

/** The values of flags and arguments that a command checks by itself, so that commander does not know them. */
const VALUES: Record<string, readonly string[]> = {
  'check action': ACTIONS,
  'check --level': LEVELS,
  'hook agent': agentNames,
  'init --agent': agentNames,
  'start agent': draftPrograms,
  'session start agent': draftPrograms,
};

/** The placeholders, in a command's usage, of what may be a path. */
const PATH = /\b(file|path|folder|target|pattern|value|command)\b/;

/** Prints what can follow `words`, the last of which is being typed, in the form that the scripts read. */
export function printCandidates(program: Command, words: string[]): void {
  // What follows `--` is another program's.
  if (words.slice(0, -1).includes('--')) return print(`:${FILES}`);

  const root = new RootCommand();
  root.optionLookupMode = 'local';
  let directive = NO_FILES;
  // The library overwrites this field just before it prints it.
  Object.defineProperty(root, 'directive', { get: () => directive, set: () => {} });

  const offer = (placeholder: string, values?: readonly string[]) => (complete: Complete) => {
    for (const value of values ?? []) complete(value, '');
    if (!values && PATH.test(placeholder)) directive = FILES;
  };

  function addWords(command: Command, name: string, to: TabCommand): void {
    for (const option of command.createHelp().visibleOptions(command)) {
      const { long = '', short, description, flags, required, argChoices } = option;
      const values = offer(/<.*/.exec(flags)?.[0] ?? '', argChoices ?? VALUES[`${name} ${long}`]);
      if (required) to.option(long.slice(2), description, values, short?.slice(1));
      else to.option(long.slice(2), description, short?.slice(1));
    }
    for (const argument of command.registeredArguments) {
      const values = argument.argChoices ?? VALUES[`${name} ${argument.name()}`];
      to.argument(argument.name(), offer(argument.name(), values));
      // A list that starts with a program goes on with that program's own arguments.
      if (argument.variadic && (values || PATH.test(argument.name())))
        to.argument('rest', offer('path'), true);
    }
  }

  function addCommands(parent: Command, path: string[]): void {
    for (const command of parent.createHelp().visibleCommands(parent)) {
      const name = [...path, command.name()].join(' ');
      const added = root.command(name, command.summary() || command.description());
      addWords(command, name, added);
      // `grant add` may be typed without `add`.
      const implied = name === 'grant' && command.commands.find((one) => one.name() === 'add');
      if (implied) addWords(implied, name, added);
      addCommands(command, [...path, command.name()]);
    }
  }

  addWords(program, '', root);
  addCommands(program, []);
  root.parse(words);
}
