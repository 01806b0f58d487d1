import { basename, isAbsolute, join } from 'node:path';
import { parseArgs } from 'node:util';
import * as z from 'zod';
import type { AgentRule, CallRequest, Session } from '../../gate';
import type { HookContext } from '../adapter';
import { readAgentFile, serversIn } from '../common/agent-files';
import { isOtherHookFor } from '../common/other-hooks/listing';
import { hooksThatMayFollowAirlock } from '../common/other-hooks/places';
import { copilotHooks } from './other-hooks';

export const AGENT = 'copilot';

/** Copilot saves a long result under such a name in the temporary folder, and tells its model to read that. */
const SAVED_OUTPUT = /^\d{10,}-copilot-tool-output-[\da-z-]+\.txt$/;
const COMMAND_LINE = "Copilot's command line";

/** One of the user's deny rules, such as `shell(git push)`. A hook's yes overrides them all. */
export interface Denial {
  name: string;
  source: string;
  /** `shell`, `write`, `url`, or an MCP server's name. */
  kind: string;
  argument: string | undefined;
}

/** What the user has told this Copilot process. Its command line and variables are known on Linux only. */
export class OwnSettings {
  private readonly root: string;
  private readonly folder: string;

  constructor(
    private readonly context: HookContext,
    session: Session,
  ) {
    this.root = session.workspace.root;
    const moved = context.senderWords('environ').find((word) => word.startsWith('COPILOT_HOME='));
    this.folder = moved?.replace('COPILOT_HOME=', '') || join(context.gate.folders.home, '.copilot');
  }

  /** Lists the places where Copilot has its model keep plans and notes, and read skills and long results. */
  files(conversation: string, targets: string[]): CallRequest['ownFiles'] {
    const notes = /^[\w-]+$/.test(conversation) ? ['plan.md', 'files', 'research'] : [];
    return [
      ...notes.map((name) => ({
        action: 'write' as const,
        path: join(this.folder, 'session-state', conversation, name),
      })),
      { action: 'read', path: join(this.folder, 'skills') },
      ...targets
        .filter((path) => isAbsolute(path) && SAVED_OUTPUT.test(basename(path)))
        .map((path) => ({ action: 'read' as const, path })),
    ];
  }

  /** Whether another hook may be shown a call of this tool after Airlock's, and so rewrite it. */
  hasLaterHook(...names: string[]): boolean {
    return hooksThatMayFollowAirlock(copilotHooks(this.folder, this.root)).some((hook) =>
      isOtherHookFor(hook, ...names),
    );
  }

  servers(): string[] {
    const project = ['.mcp.json', '.github/mcp.json'].map((name) => join(this.root, name));
    return ['github-mcp-server', ...[join(this.folder, 'mcp-config.json'), ...project].flatMap(serversIn)];
  }

  denials(): Denial[] {
    const url = (source: string) => (argument: string) => ({ name: argument, source, kind: 'url', argument });
    const files = [join(this.folder, 'settings.json'), join(this.root, '.github/copilot/settings.json')];
    const urls = z.array(z.string()).catch([]);
    return [
      ...this.option('deny-tool').map((name) => {
        const [, kind = name, argument] = /^([^(]+)\((.+)\)$/s.exec(name) ?? [];
        return { name, source: COMMAND_LINE, kind, argument };
      }),
      ...this.option('deny-url').map(url(COMMAND_LINE)),
      ...files.flatMap((path) => urls.parse(readAgentFile(path).deniedUrls).map(url(path))),
    ];
  }

  /** An option takes every word up to the next one, and a word may be a list with commas. */
  private option(name: string): string[] {
    const { tokens } = parseArgs({
      args: this.context.senderWords('cmdline').slice(1),
      strict: false,
      tokens: true,
    });
    let current: string | undefined;
    return tokens.flatMap((token) => {
      if (token.kind === 'option') current = token.name;
      const value = current === name && 'value' in token ? token.value : undefined;
      return value?.match(/(?:[^,(]|\([^)]*\))+/g)?.map((one) => one.trim()) ?? [];
    });
  }
}

/** The rules that Copilot would apply to a command, had it not been wrapped. */
export function commandRules(denials: Denial[]): AgentRule[] {
  return denials.flatMap(({ name, source, kind, argument = '*' }) => {
    const stem = argument.replace(/:\*$/, '');
    const address = `*://${argument.replace(/^\w+:\/\//, '')}*`;
    const patterns = kind === 'shell' ? [stem, `${stem} *`] : kind === 'url' ? [address] : null;
    return patterns ? [{ effect: 'deny', action: 'run', name, source, patterns }] : [];
  });
}

/** A relative path in a rule matches at any depth. */
export function writeDenial(denials: Denial[], paths: string[]): Denial | undefined {
  return denials.find(
    ({ kind, argument }) =>
      kind === 'write' && paths.some((path) => argument === undefined || path.endsWith(join('/', argument))),
  );
}
