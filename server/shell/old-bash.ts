// macOS has Bash 3.2, which finds the end of `$(…)` by counting quotes and brackets, also those in a here-document.
// So an apostrophe breaks the usual way to give a commit message. The user's zsh would read it, but it reads other text
// differently from how the rules judged it. Commands therefore stay in Bash, and that text is moved out of its way.
import { forEachChild, parse, type SyntaxNode } from 'unbash';

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** The same command, in which each substitution that has a here-document evaluates a variable that holds its text. */
export function forOldBash(command: string): string {
  const assignments: string[] = [];

  function rewrite(text: string): string {
    const script = text.includes('<<') ? parse(text) : undefined;
    if (!script || script.errors?.length) return text;
    let [result, done] = ['', 0];
    function visit(node: SyntaxNode): void {
      if (node.type !== 'CommandExpansion' && node.type !== 'ProcessSubstitution')
        return forEachChild(node, visit);
      const [, opening, inner = ''] = /^([$<>]\()(.*<<.*)\)$/s.exec(node.text) ?? [];
      if (!opening || node.pos < done || text.slice(node.pos, node.end) !== node.text) return;
      const value = quoted(rewrite(inner));
      const name = `airlock_text_${assignments.length}`;
      assignments.push(`${name}=${value}; `);
      result += `${text.slice(done, node.pos)}${opening}eval "$${name}")`;
      done = node.end;
    }
    visit(script);
    return result + text.slice(done);
  }

  const rewritten = rewrite(command);
  return assignments.join('') + rewritten;
}
