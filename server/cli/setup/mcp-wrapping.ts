import type { PlannedEdit } from '../../protocol/status';
import { applyWrapping, planWrapping } from '../../setup/mcp-wrapping';
import type { Folders } from '../../support/folders';
import { Redactor } from '../../trace/redaction/redact';
import { say } from '../output';
import { confirm } from '../prompt';
import { textDiff } from '../review/diff-view';

/** Shows the edits with secrets redacted, because agents' settings hold keys and this output may go to a log. */
export async function showEdits(edits: PlannedEdit[]): Promise<void> {
  const redactor = new Redactor({ patterns: [], secrets: [] });
  for (const { path, purpose, before, after } of edits) {
    const [old, fresh] = [await redactor.text(before ?? ''), await redactor.text(after)];
    say(`${purpose}: ${path}`);
    process.stderr.write(`${textDiff(old, fresh, process.stderr.isTTY)}\n`);
  }
}

/** The sandbox can break a server that works, so `--yes` alone wraps none. */
export async function offerWrapping(
  root: string,
  folders: Folders,
  { agent, yes, wrapMcp }: { agent?: string[]; yes?: boolean; wrapMcp?: boolean },
): Promise<void> {
  const plan = planWrapping(folders, root, agent);
  if (!wrapMcp && (yes || !process.stdin.isTTY)) {
    if (plan.edits.length > 0)
      say('Your MCP servers run outside the sandbox. `airlock init --wrap-mcp` puts them in it.');
    return;
  }
  plan.skipped.forEach((sentence) => say(sentence));
  await showEdits(plan.edits);
  if (plan.edits.length > 0 && (yes || (await confirm('Run these MCP servers in the sandbox?'))))
    applyWrapping(folders, plan);
}
