// macOS has Bash 3.2, which finds the end of `$(…)` by counting quotes and brackets, also those in a here-document.
// So an apostrophe breaks the usual way to give a commit message. The user's zsh would read it, but it reads other text
// differently from how the rules judged it. Commands therefore stay in Bash, and such a substitution is quoted.
import { forEachChild, parse, type SyntaxNode } from 'unbash';

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** The same command, in which each substitution that has a here-document hands its text to `eval`. */
export function forOldBash(text: string): string {
  if (!text.includes('<<')) return text;
  const script = parse(text);
  if (script.errors?.length) return text;
  let [result, done] = ['', 0];

  function visit(node: SyntaxNode): void {
    if (node.type !== 'CommandExpansion' && node.type !== 'ProcessSubstitution')
      return forEachChild(node, visit);
    const [, opening, inner = ''] = /^([$<>]\()(.*<<.*)\)$/s.exec(node.text) ?? [];
    if (!opening || node.pos < done || text.slice(node.pos, node.end) !== node.text) return;
    result += `${text.slice(done, node.pos)}${opening}eval ${quoted(forOldBash(inner))})`;
    done = node.end;
  }

  visit(script);
  return result + text.slice(done);
}
