// All that an agent's adapter or the MCP relay may import from the gate. An adapter starts a call with
// `Gate.startCall`, hands it to one of the `admit…` functions, and words the ruling in its agent's dialect.
export type { Draft } from '../drafts/draft';
export type { AgentRule } from '../judge/agent-rules';
export type { Judge, Verdict } from '../judge/judge';
export type { Session } from '../sessions/session';

export { type CommandRecord, WatchedCommand } from './agent-calls/watched-command';
export type { Call, CallRequest } from './call';
export { skipIfPaused } from './controls/pause';
export { confineOpening, confineOwnFiles } from './drafts/confinement';
export type { Gate } from './gate';
export { withNews } from './news';
export { explain } from './ruling';
export type { Sender } from './session-finder';

export { type Access, admitAccess, admitFolderRead, type FolderPermit } from './kinds/access';
export { type AdmittedCommand, admitCommand } from './kinds/command';
export type { ExpectedEdit } from './kinds/confirm-edit';
export type { Edit, Sides } from './kinds/edit-files';
export { admitSearch, hiddenBeneath } from './kinds/search';
export { isImpossiblePath, inSessionTemp, mayLeadElsewhere, safePathToRead } from './kinds/temp-paths';
export { type AdmittedTool, continueTool, admitTool } from './kinds/tool';
export { type CopiedEdit, admitEdit, noteComingRead } from './kinds/whole-writes';

export { type Caller, runForCaller } from './run/caller';
export { ServerProcess } from './run/mcp-server';
export { type RunTicket, TICKET_VALID_MS } from './run/run-tickets';

export { AcceptedDefinitions, type ToolDefinition } from './mcp/accepted-definitions';
export { programFiles } from './mcp/programs';
export { hasReference, REFERENCE_MINUTES, References } from './mcp/references';
export { runCommand } from './own-tools/command';
export { fetchUrl } from './own-tools/fetch';
export {
  listAdmitted,
  listFolder,
  type OwnToolOutput,
  type OwnToolResult,
  readFile,
  searchAdmitted,
  searchFiles,
} from './own-tools/reads';
export { watchForInterruption } from './interruption';
