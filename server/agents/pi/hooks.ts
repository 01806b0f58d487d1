import type { Adapter } from '../adapter';
import { plugInAdapter } from '../common/plug-in/adapter';
import { isStatelessCommand } from '../common/wrappers';
import { openedPath } from './paths';
import { AGENT } from './settings';
import { SHELL, tools } from './tools';

const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ...['read', 'grep', 'find', 'ls'].map((name) => [name, 'read'] as const),
  ...['write', 'edit'].map((name) => [name, 'write'] as const),
]);

export function createAdapter(): Adapter {
  return plugInAdapter({
    name: AGENT,
    tools,
    shell: SHELL,
    isWrapper: isStatelessCommand,
    fileTools: FILE_TOOLS,
    locate(call, home) {
      const { tool, input, cwd } = call;
      const { path = '.' } = input;
      if (!FILE_TOOLS.has(tool) || typeof path !== 'string') return call;
      return { ...call, input: { ...input, path: openedPath(tool, path, cwd, home) } };
    },
    listedFolder: ({ tool, input }) => (tool === 'find' || tool === 'ls' ? String(input.path) : undefined),
  });
}
