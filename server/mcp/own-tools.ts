import { resolve } from 'node:path';
import * as z from 'zod';
import {
  type Call,
  type CallRequest,
  fetchUrl,
  hasReference,
  listFolder,
  type OwnToolResult,
  readFile,
  runCommand,
  searchFiles,
} from '../gate';
import { OWN_SERVER, type ToolResult } from '../protocol/mcp';
import { type InputOf, OWN_TOOLS, type OwnTool } from '../protocol/mcp-tools';
import { describeError, errorCode, Refusal } from '../support/errors';
import type { McpConnection } from './connection';
import { deleteFile, editFile, writeFile } from './own-edits';
import { failure, markedAsAirlocks, textBlocks } from './results';

type Handlers = {
  [Tool in OwnTool]: (call: Call, input: InputOf<Tool>, from: McpConnection) => Promise<OwnToolResult>;
};

const HANDLERS: Handlers = {
  read: readFile,
  list: listFolder,
  search: searchFiles,
  write: writeFile,
  edit: editFile,
  delete: deleteFile,
  command: (call, input, { opening: { env, umask } }) => runCommand(call, input, { env, umask }),
  fetch: (call, input, { opening }) => fetchUrl(call, input, opening.env),
};

/** These arguments are left out of the trace, which shows them as a diff or as the call's target. */
const UNTRACED = new Set(['content', 'oldText', 'newText', 'command']);

/** The system's own messages would name the folder's open descriptor, and not the path that the agent gave. */
const PATH_PROBLEMS: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'is not a folder, or is beneath a file',
  EACCES: 'is closed to this user',
  ELOOP: 'has just been replaced by a link',
};

async function runTool<Tool extends OwnTool>(
  connection: McpConnection,
  tool: Tool,
  input: InputOf<Tool>,
  request: Pick<CallRequest, 'signal' | 'waiting'>,
): Promise<ToolResult> {
  const { path, cwd = '.' } = input as { path?: string; cwd?: string };
  const call = await connection.startCall(
    {
      ...request,
      tool: `${OWN_SERVER}/${tool}`,
      args: Object.fromEntries(Object.entries(input).filter(([name]) => !UNTRACED.has(name))),
      cwd: resolve(connection.opening.cwd, cwd),
    },
    { server: OWN_SERVER, tool, args: input },
  );
  try {
    const result = await HANDLERS[tool](call, input, connection);
    if (!result.allowed) return failure(result.reason, ...call.news.deliver());
    return {
      content: textBlocks([result.text, ...markedAsAirlocks([...result.notes, ...call.news.deliver()])]),
      isError: result.failed === true,
    };
  } catch (error) {
    const problem = path && PATH_PROBLEMS[errorCode(error) ?? ''];
    const why = problem ? `${path} ${problem}` : describeError(error);
    await call.record(call.outcome('failed', why));
    return failure(why, ...call.news.deliver());
  }
}

/** Carries out a call of one of Airlock's own tools. */
export async function callOwnTool(
  connection: McpConnection,
  name: string,
  args: unknown,
  request: Pick<CallRequest, 'signal' | 'waiting'>,
): Promise<ToolResult> {
  if (!Object.hasOwn(OWN_TOOLS, name)) throw new Refusal(`there is no tool ${name}`);
  if (hasReference(args))
    return failure('an airlock-secret-… reference works only in the tools of a wrapped server.');
  const tool = name as OwnTool;
  const parsed = OWN_TOOLS[tool].input.safeParse(args);
  return parsed.success
    ? runTool(connection, tool, parsed.data, request)
    : failure(z.prettifyError(parsed.error));
}
