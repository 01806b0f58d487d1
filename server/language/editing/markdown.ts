import { oneLine } from '../../support/text';

/** Turns text from a file or an agent into Markdown that shows just that text. */
export function code(text: string): string {
  const line = oneLine(text, 300);
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return line.includes('`') || line === '' ? `${fence} ${line} ${fence}` : fence + line + fence;
}
