import { resolve } from 'node:path';
import type { Adapter } from '../adapter';
import { splitJoined } from '../common/mcp-names';
import { plugInAdapter } from '../common/plug-in/adapter';
import type { PlugInCall } from '../common/plug-in/messages';
import { anyPath } from '../common/tool-call';
import { factsOf } from './messages';
import { AGENT } from './settings';
import { isWrapper, SHELL } from './shell';
import { tools } from './tools';

const FILE_TOOLS = new Map<string, 'read' | 'write'>([
  ...['read', 'lsp', 'grep', 'glob'].map((name) => [name, 'read'] as const),
  ...['write', 'edit', 'apply_patch'].map((name) => [name, 'write'] as const),
]);

function locate(call: PlugInCall): PlugInCall {
  const { tool, input, cwd } = call;
  if (tool === SHELL) return { ...call, cwd: resolve(cwd, anyPath.safeParse(input.workdir).data ?? '') };
  const isSearch = tool === 'grep' || tool === 'glob';
  const [field, path] = isSearch ? ['path', input.path ?? '.'] : ['filePath', input.filePath];
  if (!FILE_TOOLS.has(tool) || typeof path !== 'string') return call;
  return { ...call, input: { ...input, [field]: resolve(cwd, path) } };
}

export function createAdapter(): Adapter {
  return plugInAdapter({
    name: AGENT,
    tools,
    shell: SHELL,
    isWrapper,
    fileTools: FILE_TOOLS,
    locate,
    listedFolder({ tool, input }, result) {
      if (tool === 'glob') return String(input.path);
      return tool === 'read' && /^.*\n<type>directory</.test(result) ? String(input.filePath) : undefined;
    },
    // An MCP server's tool is named SERVER_TOOL, and a custom tool may have an underscore too.
    mcpToolOf(session, call, context) {
      const { tool: name } = call;
      const servers = factsOf(call).servers.filter((one) =>
        name.startsWith(`${one.replace(/[^\w-]/g, '_')}_`),
      );
      if (servers.length === 0 || Object.hasOwn(tools, name)) return undefined;
      return splitJoined(session, call, context, { name, separator: '_', servers });
    },
  });
}
