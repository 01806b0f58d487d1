import * as vscode from 'vscode';
import { type Action, ACTIONS, type Scope } from '../../server/protocol/decision';
import { SESSION_VARIABLE } from '../../server/protocol/transport/endpoint';
import type { ResultOf } from '../../server/protocol/messages';
import { oneLine } from '../../server/support/text';
import { describeError } from '../../server/support/errors';
import type { Services } from '../state/services';
import { pickAgent, runInTerminal } from '../drafts/terminal';
import { confirm } from '../editor/commands';
import { pickDuration } from '../editor/duration-picker';
import { plainLabel } from '../text/escape';
import { sessionName } from '../text/words';

const PICKER_OPTIONS = { title: 'Start an agent in a scoped session', ignoreFocusOut: true };

const EXAMPLES: Record<Action, string> = {
  read: 'src, docs',
  write: 'src/cart, test/cart',
  delete: 'build',
  run: 'npm test, git diff',
  net: 'docs.example.com',
  tool: 'tracker/*',
  delegate: '*',
};

function describePatterns(action: Action, patterns: string[] | undefined): string {
  if (!patterns) return action === 'delete' ? 'as write' : 'nothing';
  const typed = patterns.join(', ');
  if (action === 'run' && typed === '*') return '* (any command)';
  return action === 'read' && typed === '.' ? '. (the workspace)' : typed;
}

// A comma within braces belongs to its pattern.
const patternsIn = (typed: string): string[] =>
  typed.split(/,(?![^{]*\})/).flatMap((pattern) => pattern.trim() || []);

async function editPatterns(
  { daemon }: Pick<Services, 'daemon'>,
  action: Action,
  patterns: string[],
): Promise<string[]> {
  const typed = await vscode.window.showInputBox({
    ...PICKER_OPTIONS,
    title: `Scope: ${action}`,
    value: patterns.join(', '),
    prompt: `Patterns as in a rule, with commas between them, such as: ${EXAMPLES[action]}`,
    async validateInput(text) {
      const scope = { [action]: patternsIn(text) };
      if (scope[action]?.length === 0) return undefined;
      return daemon.request('session/checkScope', { scope }).then(
        () => undefined,
        (error: unknown) => plainLabel(describeError(error), 500),
      );
    },
  });
  return typed === undefined ? patterns : patternsIn(typed);
}

/** Changes `scope` as the person goes, so that it is not lost if the session then cannot start. */
async function askScope(
  services: Pick<Services, 'daemon'>,
  folder: string,
  scope: Scope,
): Promise<{ scope: Scope } | { scopeFile: string } | undefined> {
  const done = { label: '$(check) Use this scope' };
  const fromFile = { label: '$(file) Use a scope file instead…' };
  for (;;) {
    const actions = ACTIONS.map((action) => ({
      action,
      label: action,
      description: plainLabel(describePatterns(action, scope[action])),
    }));
    const choice = await vscode.window.showQuickPick([done, ...actions, fromFile], {
      ...PICKER_OPTIONS,
      placeHolder: 'Choose an action to change what the task may touch. The policy holds as well.',
    });
    if (choice === done) return { scope };
    if (choice === fromFile) {
      const options = { title: 'Scope file', defaultUri: vscode.Uri.file(folder) };
      const [file] = (await vscode.window.showOpenDialog(options)) ?? [];
      if (file) return { scopeFile: file.fsPath };
      continue;
    }
    const action = actions.find((one) => one === choice)?.action;
    if (!action) return undefined;
    const patterns = await editPatterns(services, action, scope[action] ?? []);
    scope[action] = patterns.length > 0 ? patterns : undefined;
  }
}

/** Opens a terminal whose agent works in a new session, which ends when the terminal is closed. */
export async function startScopedAgent({ context, daemon, workspaces }: Services): Promise<void> {
  const folder = await workspaces.pickFolder();
  if (!folder) return;
  const status = await daemon.request('workspace/status', { folder });
  const agent = await pickAgent(status, PICKER_OPTIONS.title);
  if (!agent) return;
  const prompt = "The task's name, which rules and the trace see.";
  const task = await vscode.window.showInputBox({ ...PICKER_OPTIONS, title: 'Task', prompt });
  if (task === undefined) return;
  const typedScope: Scope = { read: ['.'], run: ['*'] };
  let lasts: number | undefined;
  let started: ResultOf<'session/start'> | undefined;
  while (!started) {
    const scope = await askScope({ daemon }, folder, typedScope);
    lasts ??= scope && (await pickDuration(PICKER_OPTIONS.title, 'How long may the session last?'));
    if (!scope || !lasts) return;
    try {
      started = await daemon.request('session/start', {
        folder,
        agent: agent.name,
        task: task.trim() || undefined,
        ...scope,
        lasts,
      });
    } catch (error) {
      if (
        !(await confirm(
          'The session could not start.',
          oneLine(describeError(error), 1000),
          'Change the Scope',
        ))
      )
        return;
    }
  }
  const { ticket } = started;
  const terminal = runInTerminal(
    {
      name: sessionName(started),
      cwd: status.workspace,
      env: { [SESSION_VARIABLE]: ticket },
      isTransient: true,
    },
    agent.program,
  );
  const closing = vscode.window.onDidCloseTerminal((closed) => {
    if (closed !== terminal) return;
    closing.dispose();
    daemon.request('session/leave', { ticket }).catch(daemon.logFailure);
  });
  context.subscriptions.push(closing);
}
