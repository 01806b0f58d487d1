// Reads what the user has allowed in Claude Code's own settings, in the terms of a policy, for `init` to offer.
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { escapePath } from '../../policy/matching/path-pattern';
import { tableIn } from '../common/other-hooks/listing';
import type { Allowance } from '../common/setup/agent-setup';
import { projectSettings } from './settings';

type Meaning = Allowance['meaning'];

const texts = z.array(z.string().trim()).catch([]);
const settings = z.object({
  permissions: z
    .object({ allow: texts, additionalDirectories: texts })
    .catch({ allow: [], additionalDirectories: [] }),
  env: z.record(z.string(), z.unknown()).catch({}),
});

/** These variables are for Claude Code itself, not for its commands. */
const OWN_VARIABLE = /^(ANTHROPIC|CLAUDE|DISABLE|ENABLE|MCP|MAX|OTEL|BASH_(DEFAULT|MAX))_/;
const NO_EQUAL: Meaning = { why: 'A policy has no rule that means the same.' };
/** An `ask` rule for the folder would also override the allowances of every workspace in it. */
const EDITS_OUTSIDE: Meaning = { why: 'Outside the workspace they need a `write` rule in your own policy.' };

/** `//` starts at the file system's root, and a bare name matches at any depth. */
function pathMeaning(kind: 'read' | 'write', written = '**'): Meaning {
  // Brackets, braces and `!` mean something else in a policy, and one `/` starts at the settings' own folder.
  if (/[[\]{}!]|^\/(?!\/)/.test(written)) return NO_EQUAL;
  const bare = written.replace(/\/$/, '');
  if (bare.startsWith('//')) return { kind, pattern: bare.slice(1) };
  return {
    kind,
    pattern: bare.includes('/') || bare === '**' || bare === '~' ? bare.replace(/^\.\//, '') : `**/${bare}`,
  };
}

function ruleMeaning(rule: string): Meaning {
  const [, tool = '', argument] = /^([^(]+)(?:\((.+)\))?$/s.exec(rule) ?? [];
  if (tool === 'Bash') return { why: 'Commands start without asking, and what they change is reviewed.' };
  if (tool === 'Read') return pathMeaning('read', argument);
  if (tool === 'Edit' || tool === 'Write') return pathMeaning('write', argument);
  const host = tool === 'WebFetch' && /^domain:((?:\*\.)?[\w-]+(?:\.[\w-]+)+)$/.exec(argument ?? '')?.[1];
  if (host) return { kind: 'net', pattern: host };
  if (argument !== undefined) return NO_EQUAL;
  if (tool === 'WebSearch') return { kind: 'tool', pattern: 'claude-code/WebSearch' };
  const [, server, name = '*'] = /^mcp__([\w-]+?)(?:__([\w*-]+))?$/.exec(tool) ?? [];
  return server ? { kind: 'tool', pattern: `${server}/${name}` } : NO_EQUAL;
}

function folderMeaning(folder: string): Meaning {
  const bare = folder.replace(/(?<=.)\/+$/, '');
  if (/^~(\/|$)/.test(bare)) return { kind: 'read', pattern: `~${escapePath(bare.slice(1))}` };
  return isAbsolute(bare)
    ? { kind: 'read', pattern: escapePath(bare) }
    : { why: 'A policy needs the whole path.' };
}

function allowancesIn(source: string): Allowance[] {
  const { permissions, env } = settings.parse(tableIn(source));
  const variables = Object.entries(env).filter(([name]) => !OWN_VARIABLE.test(name));
  return [
    ...permissions.allow.map((name) => ({ name, meaning: ruleMeaning(name) })),
    ...permissions.additionalDirectories.flatMap((name) => [
      { name, meaning: folderMeaning(name) },
      { name: `edits in ${name}`, meaning: EDITS_OUTSIDE },
    ]),
    ...variables.map(([name, value]) => ({ name, meaning: { value: String(value) } })),
  ];
}

/** A project's settings may have come with it, so they never loosen the user's own policy. */
export function allowances(configuration: string, workspace: string): Allowance[] {
  const why = "They are this project's settings, so add those that you want to .airlock/policy.yaml.";
  const ofProject = projectSettings(workspace)
    .flatMap(allowancesIn)
    .map(({ name, meaning }) => ({ name, meaning: name.startsWith('Bash') ? meaning : { why } }));
  return [...allowancesIn(join(configuration, 'settings.json')), ...ofProject];
}
