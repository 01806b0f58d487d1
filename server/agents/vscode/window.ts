// VS Code's messages name only the first folder of their window. The others are known from Airlock's extension
// in that window, and from VS Code's own storage for the window, in which the chat's transcript lies.
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { readJson } from '../../support/json';
import type { HookContext } from '../adapter';
import type { ToolCall } from '../common/tool-call';

/** A tool call of the Local agent. */
export interface LocalCall extends ToolCall {
  /** Gives all the folders of its window. */
  folders(): string[];
}

const WINDOW_STORAGE = /^.*[\\/]workspaceStorage[\\/][^\\/]+/;

const storedWindow = z.object({ workspace: z.string().startsWith('file:') });
const workspaceFile = z.object({
  folders: z.array(z.object({ path: z.string().optional(), uri: z.string().optional() })),
});

function storedFolders(transcript: string): string[] {
  const storage = WINDOW_STORAGE.exec(transcript)?.[0];
  const stored = storage && storedWindow.safeParse(readJson(join(storage, 'workspace.json'))).data;
  if (!stored) return [];
  const file = fileURLToPath(stored.workspace);
  return (workspaceFile.safeParse(readJson(file)).data?.folders ?? []).flatMap(({ path, uri }) => {
    if (path !== undefined) return [resolve(dirname(file), path)];
    return uri?.startsWith('file:') ? [fileURLToPath(uri)] : [];
  });
}

/** The folders of the window whose first is `cwd`. */
export function windowFolders(context: HookContext, cwd: string, transcript: string): string[] {
  const stored = storedFolders(transcript);
  return [...new Set(stored.length > 0 ? stored : context.foldersShownWith(cwd))];
}
