import * as vscode from 'vscode';
import type { Flip, PastDecision } from '../../server/protocol/language';
import { registerCommands } from '../editor/commands';
import type { Services } from '../editor/services';
import { plain } from '../text/escape';
import { LanguageLink } from './language-link';
import { newRuleCommands } from './new-rules';
import { PolicyTests } from './testing';

function describeFlip({ effect, now }: Flip): string {
  return `${effect} → ${now.effect}, by ${now.rule === null ? 'default' : `rule ${now.rule}`}`;
}

/** Lists past decisions, and opens the call of the one that is chosen. */
async function browse(
  title: string,
  { folder, decisions }: { folder: string; decisions: (PastDecision | Flip)[] },
): Promise<void> {
  const items = decisions.map((decision) => ({
    label: plain(`${decision.action} ${decision.target}`),
    description: plain('now' in decision ? describeFlip(decision) : decision.effect),
    detail: plain(`${decision.agent} · ${new Date(decision.time).toLocaleString()}`),
    decision,
  }));
  const chosen = await vscode.window.showQuickPick(items, { title: plain(title), matchOnDescription: true });
  if (!chosen) return;
  const { session, call } = chosen.decision;
  await vscode.commands.executeCommand('airlock.showCall', { folder, session, call });
}

export function startAuthoring(services: Services): vscode.Disposable[] {
  const link = new LanguageLink(services);
  return [
    link,
    new PolicyTests(services, link),
    ...registerCommands({
      ...newRuleCommands(services, link),
      'airlock.showDecisions': async (rule: { uri: string; rule: string }) =>
        browse(`Decided by rule ${rule.rule}`, await link.request('airlock/decisions', rule)),
      'airlock.showFlips': async (uri: string) =>
        browse('Past decisions that this edit would flip', await link.request('airlock/flips', { uri })),
    }),
  ];
}
