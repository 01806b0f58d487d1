// The Local agent names an MCP tool `mcp_`, a label, `_` and the tool. The label is what the server calls itself, in
// lower case and cut short, so it may have little in common with the name in the user's settings and rules.
import { join } from 'node:path';
import * as z from 'zod';
import type { Session } from '../../gate';
import { STRICTNESS } from '../../protocol/decision';
import { OWN_SERVER } from '../../protocol/mcp';
import type { HookContext } from '../adapter';
import { readAgentFile } from '../common/agent-files';
import { highestRanked, type McpName } from '../common/mcp-names';
import { userFolders } from './settings';
import type { LocalCall } from './window';

const LABEL_LENGTH = 13;
/** These say nothing about which server is meant. */
const COMMON_WORDS = new Set(['mcp', 'server', 'servers', 'com', 'org', 'dev', 'api', 'the', OWN_SERVER]);

const serverTable = z
  .record(
    z.string(),
    z
      .object({ command: z.string(), args: z.array(z.string()), url: z.string() })
      .partial()
      .catch({}),
  )
  .catch({});

const wordsOf = (text: string): string[] =>
  text
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter((word) => word.length > 2 && !COMMON_WORDS.has(word));

/** Gives the tool's name, if `joined` starts with the label of a server that calls itself `title`. */
function toolAfter(title: string, joined: string, serversAlike = 9): string | undefined {
  const label = title
    .toLowerCase()
    .replace(/[^a-z\d_.-]+/g, '_')
    .replaceAll('.', '_');
  // The second server with one label gets a 2 at its end, and so on.
  const numbers = Array.from({ length: serversAlike }, (_, at) => (at === 0 ? '' : String(at + 1)));
  const prefixes = numbers.map((number) => `${label.slice(0, LABEL_LENGTH - number.length)}${number}_`);
  const prefix = prefixes.find((one) => joined.startsWith(one));
  return prefix && joined.slice(prefix.length);
}

/** Lists each way to part a label from a tool. One that ends in a piece of a word was probably cut, and comes first. */
function splitsOf(joined: string): McpName[] {
  const splits = [...joined.slice(0, LABEL_LENGTH + 1).matchAll(/(?<=.)_/g)].map(({ index }) => ({
    server: joined.slice(0, index),
    tool: joined.slice(index + 1),
  }));
  const isCut = ({ server }: McpName): boolean =>
    server.length === LABEL_LENGTH && /_[^_]{0,3}$/.test(server);
  return [...splits.filter(isCut), ...splits.filter((one) => !isCut(one))];
}

/** A server in the user's settings, with the words of its name, its program and its address. */
interface Configured {
  server: string;
  words: string[];
}

function configuredServers(message: LocalCall, { gate }: HookContext): Configured[] {
  const folders = [
    ...message.folders().map((folder) => join(folder, '.vscode')),
    ...userFolders(gate.folders),
  ];
  return folders
    .flatMap((folder) => Object.entries(serverTable.parse(readAgentFile(join(folder, 'mcp.json')).servers)))
    .map(([server, { command = '', args = [], url = '' }]) => {
      const programs = [command, ...args].map((word) => word.split(/[\\/]/).slice(-2).join(' '));
      return { server, words: wordsOf([server, url, ...programs].join(' ')) };
    });
}

/** A rule cannot name a gallery's `io.github.github/github-mcp-server` whole, so it goes by its last part. */
const lastPart = (server: string): string => server.replace(/.*\//s, '');

function readingsAs(server: string, title: string, joined: string, serversAlike?: number): McpName[] {
  const tool = toolAfter(title, joined, serversAlike);
  return tool ? [{ server, tool }] : [];
}

/** Gives the readings that the settings or the label speak for, and others that cannot be ruled out. */
function readingsOf(joined: string, configured: Configured[]): { likely: McpName[]; possible: McpName[] } {
  const splits = splitsOf(joined);
  const asToolOf = (servers: string[]): McpName[] =>
    servers.flatMap((server) => splits.map(({ tool }) => ({ server: lastPart(server), tool })));
  const word = wordsOf(splits[0]?.server ?? '')[0];
  const named = configured.flatMap(({ server }) =>
    [server, lastPart(server)].flatMap((title) => readingsAs(lastPart(server), title, joined)),
  );
  const alike = configured.filter(({ words }) => word && words.includes(word)).map(({ server }) => server);
  const likely = named.length > 0 ? named : asToolOf(alike);
  // A label that fits no server's settings may be that of any of them.
  const others = likely.length > 0 ? [] : configured.map(({ server }) => server);
  return {
    likely: likely.length > 0 ? likely : splits,
    possible: asToolOf([...others, ...(word ? [word] : [])]),
  };
}

/** Finds which server's tool is meant. A reading that is merely possible counts only where a rule is stricter about it. */
export function mcpNameOf(session: Session, message: LocalCall, context: HookContext): McpName | undefined {
  const joined = message.tool.replace('mcp_', '');
  const served = context.relays.serving(session).map(({ server, title = server }) => ({ server, title }));
  const isUnwrapped = ({ server }: { server: string }): boolean =>
    !served.some((one) => one.server === server);
  const configured = [...configuredServers(message, context), { server: OWN_SERVER, words: [] }].filter(
    isUnwrapped,
  );
  const [relayed] = served.flatMap(({ server, title }) =>
    readingsAs(server, title, joined, served.filter((other) => other.title === title).length),
  );
  // A call that is left to `airlock mcp` is not judged here, so no other reading may lead to that.
  if (relayed && !configured.some(({ server }) => toolAfter(server, joined))) return relayed;
  const { likely, possible } = readingsOf(joined, configured);
  const best = highestRanked(
    session,
    message,
    context,
    likely.filter(isUnwrapped),
    (_name, { effect, rule }) => (rule === null ? -1 : STRICTNESS[effect]),
  );
  return (
    best &&
    highestRanked(
      session,
      message,
      context,
      [best, ...possible.filter(isUnwrapped)],
      (name, { effect, rule }) => (rule === null && name !== best ? -1 : STRICTNESS[effect]),
    )
  );
}
