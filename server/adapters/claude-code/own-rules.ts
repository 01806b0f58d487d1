import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import type { AgentRule } from '../../gate/agent-rules';
import { unlessMissing } from '../../support/errors';
import type { ToolMessage } from './messages';
import { configurationOf } from './own-files';

const MANAGED = ['/etc/claude-code', '/Library/Application Support/ClaudeCode'];

const rules = z.array(z.string()).catch([]);
const settings = z.object({ permissions: z.object({ deny: rules, ask: rules }) });

function rulesIn(source: string): AgentRule[] {
  const text = unlessMissing(() => new TextDecoder().decode(readFileSync(source))) ?? '';
  const permissions = settings.safeParse(parse(text)).data?.permissions;
  return (['deny', 'ask'] as const).flatMap((effect) =>
    (permissions?.[effect] ?? []).flatMap((name) => {
      const pattern = /^Bash\((.+)\)$/s.exec(name)?.[1];
      if (pattern === undefined) return [];
      // `git push:*` and `git push *` both cover `git push` alone too.
      const prefix = /^(.+)[: ]\*$/s.exec(pattern)?.[1];
      return { effect, name, source, patterns: prefix === undefined ? [pattern] : [prefix, `${prefix} *`] };
    }),
  );
}

/** The user's own Claude Code rules against commands. It sees only the wrapper, and so can no longer apply them. */
export function ownRules(message: ToolMessage, root: string, home: string): AgentRule[] {
  return [
    ...MANAGED.map((folder) => join(folder, 'managed-settings.json')),
    join(configurationOf(message) ?? join(home, '.claude'), 'settings.json'),
    ...['settings.json', 'settings.local.json'].map((name) => join(root, '.claude', name)),
  ].flatMap(rulesIn);
}
