import { join } from 'node:path';
import type { ToolCall } from '../common/tool-call';

export const AGENT = 'cursor';

/** The events whose reply can stop a call. */
export const BLOCKING_EVENTS = ['preToolUse', 'beforeShellExecution', 'beforeMCPExecution', 'beforeReadFile'];

export const cursorFolder = (parent: string): string => join(parent, '.cursor');

/** Lists the places where Cursor saves what its model is to read: long results, terminals, MCP tools and skills. */
export function ownFilesOf(home: string, roots: string[]): ToolCall['ownFiles'] {
  const projects = roots
    .map((root) => root.replace(/[^a-z\d]+/gi, '-').replace(/^-|-$/g, ''))
    .filter(Boolean);
  const saved = projects.flatMap((project) =>
    ['agent-tools', 'terminals', 'mcps', 'assets'].map((name) => join('projects', project, name)),
  );
  return [...saved, 'skills', 'skills-cursor'].map((name) => ({
    action: 'read',
    path: join(cursorFolder(home), name),
  }));
}
