import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { CallRequest } from '../../gate';
import type { HookMessage, ToolMessage } from './messages';
import { jsonFilesIn } from '../common/other-hooks/places';

export const AGENT = 'claude-code';
/** The folders in which an administrator keeps settings for every user. */
export const CLAUDE_MANAGED =
  process.platform === 'win32'
    ? ['C:\\Program Files\\ClaudeCode']
    : ['/etc/claude-code', '/Library/Application Support/ClaudeCode'];

/** Lists the files of an administrator's settings. */
export function managedSettings(): string[] {
  return CLAUDE_MANAGED.flatMap((place) => [
    join(place, 'managed-settings.json'),
    ...jsonFilesIn(join(place, 'managed-settings.d')),
  ]);
}

/** Lists a project's own files of settings. */
export function projectSettings(root: string): string[] {
  return ['settings.json', 'settings.local.json'].map((name) => join(root, '.claude', name));
}

/**
 * Finds Claude Code's configuration folder from the transcript's path, which is `projects/PROJECT/TRANSCRIPT` in
 * it.
 */
export function configurationOf({ transcript_path }: HookMessage): string | undefined {
  const projects = dirname(dirname(transcript_path ?? ''));
  return basename(projects) === 'projects' ? dirname(projects) : undefined;
}

/** Lists the places that Claude Code has its model read and write for plans, memory, skills and long outputs. */
export function ownFiles(message: ToolMessage): CallRequest['ownFiles'] {
  const { transcript_path, session_id } = message;
  const configuration = configurationOf(message);
  if (!configuration || !transcript_path || !/^[\w-]+$/.test(session_id)) return [];
  const project = dirname(transcript_path);
  const temporary = [...new Set(['/tmp', tmpdir()])].map((folder) =>
    join(folder, `claude-${process.getuid?.()}`, basename(project), session_id),
  );
  return [
    ...[join(configuration, 'plans'), join(project, 'memory')].map((path) => ({
      action: 'write' as const,
      path,
    })),
    ...[
      join(configuration, 'skills'),
      join(configuration, 'plugins'),
      join(project, session_id),
      ...temporary,
    ].map((path) => ({ action: 'read' as const, path })),
  ];
}
