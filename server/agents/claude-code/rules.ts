import { join, posix } from 'node:path';
import * as z from 'zod';
import type { AgentRule } from '../../gate';
import { matchesWildcard } from '../../policy/matching/wildcard';
import { readAgentFile } from '../common/agent-files';
import { wrappedCommand } from '../common/wrappers';
import { managedSettings, projectSettings } from './settings';

const rules = z.array(z.string()).catch([]);
const settings = z.object({ permissions: z.object({ deny: rules, ask: rules }) });

interface Places {
  root: string;
  home: string;
}

/** `//` starts at the file system's root and `/` at the project's; a bare name matches at any depth. */
function pathGlob(pattern: string, { root, home }: Places): string {
  const from = (folder: string, rest: string): string =>
    posix.join(folder.replace(/[()[\]{}*?!+@|]/g, '\\$&'), rest);
  const bare = pattern.replace(/\/$/, '');
  if (bare.startsWith('//')) return bare.slice(1);
  if (bare.startsWith('~/')) return from(home, bare.slice(2));
  return from(root, bare.includes('/') ? bare : `**/${bare}`);
}

function targetsOf(name: string, places: Places): Pick<AgentRule, 'action' | 'patterns'> | null {
  const [, tool, pattern = ''] = /^(Bash|PowerShell|Read|Edit|Write)\((.+)\)$/s.exec(name) ?? [];
  if (!tool) return null;
  if (tool !== 'Bash' && tool !== 'PowerShell')
    return { action: tool === 'Read' ? 'read' : 'write', patterns: [pathGlob(pattern, places)] };
  // `git push:*` and `git push *` both cover `git push` alone too.
  const prefix = /^(.+)[: ]\*$/s.exec(pattern)?.[1];
  return { action: 'run', patterns: prefix === undefined ? [pattern] : [prefix, `${prefix} *`] };
}

function rulesIn(source: string, places: Places): AgentRule[] {
  const permissions = settings.safeParse(readAgentFile(source)).data?.permissions;
  return (['deny', 'ask'] as const).flatMap((effect) =>
    (permissions?.[effect] ?? []).flatMap((name) => {
      const targets = targetsOf(name, places);
      return targets ? [{ effect, name, source, ...targets }] : [];
    }),
  );
}

/**
 * Reads the user's own Claude Code rules. Claude Code may see only a command's wrapper, so Airlock applies them
 * too. `configuration` is Claude Code's configuration folder.
 */
export function ownRules(configuration: string | undefined, root: string, home: string): AgentRule[] {
  return [
    ...managedSettings(),
    join(configuration ?? join(home, '.claude'), 'settings.json'),
    ...projectSettings(root),
  ].flatMap((source) => rulesIn(source, { root, home }));
}

/** Finds a rule by which Claude Code would refuse Airlock's wrapper, or ask about it, whatever command it stands for. */
export function ruleAgainstWrapper(rules: AgentRule[], launcher: string): AgentRule | undefined {
  const wrapper = wrappedCommand(launcher, '0');
  // Claude Code tries a rule on the whole text, and on each command in it.
  const texts = [wrapper, ...wrapper.split(/[;()]/).map((part) => part.trim())];
  return rules.find(
    ({ action, patterns }) =>
      action === 'run' &&
      patterns.some((pattern) => texts.some((text) => matchesWildcard(pattern.split('*'), text))),
  );
}
