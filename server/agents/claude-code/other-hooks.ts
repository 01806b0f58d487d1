import { join } from 'node:path';
import { isOtherHookFor, type ListedHook } from '../../support/other-hooks/listing';
import { claudeCodeHooks } from '../../support/other-hooks/places';
import type { HookContext } from '../adapter';
import type { Session } from '../common/tool-call';
import type { ToolMessage } from './messages';
import { configurationOf } from './own-files';

/** The user's other hooks that Claude Code runs for this call. */
export function otherHooks(sent: ToolMessage, session: Session, context: HookContext): ListedHook[] {
  const folder = configurationOf(sent) ?? join(context.gate.services.folders.home, '.claude');
  const hooks = claudeCodeHooks(folder, [session.workspace.root, sent.cwd], context.senderWords('cmdline'));
  return hooks.filter((hook) => isOtherHookFor(hook, sent.tool_name));
}
