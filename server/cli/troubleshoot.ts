import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { entriesOf, searchEntries, troubleshootingPath } from '../support/troubleshooting';
import { EXIT, print, say } from './output';

/** Takes out the marks that only a browser needs. */
const forTerminal = (markdown: string): string =>
  markdown
    .replaceAll('\r', '')
    .replace(/\[(.*?)\]\(.*?\)/g, '$1')
    .replace(/^### (.*)\n\n/gm, '$1\n  ')
    .trim();

function troubleshoot(words: string[]): void {
  const path = troubleshootingPath();
  const page = readFileSync(path, 'utf8');
  if (words.length === 0) return print(forTerminal(page));
  const found = searchEntries(entriesOf(page), words.join(' '));
  for (const { text, line } of found) print(`${forTerminal(text)}\n  (${path}:${line})`);
  if (found.length > 0) return;
  say('No entry has those words. Try fewer, or none for the whole page. `airlock doctor` checks the set-up.');
  process.exitCode = EXIT.finding;
}

export function addTroubleshootCommand(program: Command): void {
  program
    .command('troubleshoot')
    .summary('look up a message, for its cause and its fix')
    .description('Look up a message, for its cause and its fix. Exits 1 where no entry matches.')
    .argument('[words...]', 'the message, or a few words of it; with none, the whole page is printed')
    .passThroughOptions()
    .action(troubleshoot);
}
