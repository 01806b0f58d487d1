import * as vscode from 'vscode';
import type { Flip, PastDecision } from '../../server/protocol/language';
import { registerCommands } from '../editor/commands';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { LanguageConnection } from './language-connection';
import { newRuleCommands } from './new-rules';
import { PolicyDiffs } from './policy-diffs';
import { PolicyTests } from './policy-tests';
import { trustPolicy } from './policy-trust';

function describeFlip({ effect, now }: Flip): string {
  return `${effect} → ${now.effect}, by ${now.rule === null ? 'default' : `rule ${now.rule}`}`;
}

/** Lists past decisions, and opens the call of the one that is chosen. */
async function browseDecisions(
  title: string,
  { folder, decisions }: { folder: string; decisions: (PastDecision | Flip)[] },
): Promise<void> {
  const items = decisions.map((decision) => ({
    label: plainLabel(`${decision.action} ${decision.target}`),
    description: plainLabel('now' in decision ? describeFlip(decision) : decision.effect),
    detail: plainLabel(`${decision.agent} · ${new Date(decision.time).toLocaleString()}`),
    decision,
  }));
  const chosen = await vscode.window.showQuickPick(items, {
    title: plainLabel(title),
    matchOnDescription: true,
  });
  if (!chosen) return;
  const { session, call } = chosen.decision;
  await vscode.commands.executeCommand('airlock.showCall', { folder, session, call });
}

export function startAuthoring(services: Services): vscode.Disposable[] {
  const languageServer = new LanguageConnection(services);
  const diffs = new PolicyDiffs(services);
  return [
    languageServer,
    diffs,
    new PolicyTests(services, languageServer),
    ...registerCommands({
      ...newRuleCommands(services, languageServer, diffs),
      'airlock.trustPolicy': (folder?: string) => trustPolicy(services, languageServer, diffs, folder),
      'airlock.tab.trust': (from: unknown) => diffs.accept('trust', from),
      'airlock.tab.addRules': (from: unknown) => diffs.accept('suggestion', from),
      'airlock.showDecisions': async (rule: { uri: string; rule: string }) =>
        browseDecisions(
          `Decided by rule ${rule.rule}`,
          await languageServer.request('airlock/decisions', rule),
        ),
      'airlock.showFlips': async (uri: string) =>
        browseDecisions(
          'Past decisions that this edit would flip',
          await languageServer.request('airlock/flips', { uri }),
        ),
    }),
  ];
}
