import { oneLine, visible } from '../../server/support/text';

/** Escapes text for labels, notifications and the status bar, which would make an icon of `$(x)` and a link of `[x](y)`. */
export function plainLabel(text: string, length?: number): string {
  return oneLine(text, length).replace(/([$\]])\(/g, '$1\u200b(');
}

/** Joins the facts that are present into one escaped label. */
export function joinedLabel(facts: (string | false | 0 | null | undefined)[]): string {
  return plainLabel(facts.filter(Boolean).join(' · '));
}

/** Returns one line of Markdown that shows as exactly this text. */
export function markdownText(text: string, length = 1000): string {
  return oneLine(text, length).replace(/[!-/:-@[-`{-~]/g, '\\$&');
}

/** As `markdownText`, but what a message sets off with backticks is shown as code. */
export function markdownWithCode(message: string, length = 1000): string {
  // Only the pairs are left unescaped, and nothing between them is Markdown.
  return oneLine(message, length)
    .split(/(?<!`)(`[^`]+`)(?!`)/)
    .map((part, index) => (index % 2 === 1 ? part : markdownText(part, Infinity)))
    .join('');
}

/** Returns at least `least` backticks, and more than the text has in a row. */
function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

export function inlineCode(text: string): string {
  const line = oneLine(text, Infinity);
  const fence = fenceFor(line, 1);
  return `${fence} ${line} ${fence}`;
}

export function codeBlock(text: string, language: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${visible(text)}\n${fence}`;
}

export function commandLink(label: string, command: string, ...args: unknown[]): string {
  const query = encodeURIComponent(JSON.stringify(args)).replaceAll('(', '%28').replaceAll(')', '%29');
  return `[${markdownText(label)}](command:${command}?${query})`;
}
