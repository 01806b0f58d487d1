import type { AcceptedDefinitions, ToolDefinition } from '../gate';
import { Refusal } from '../support/errors';
import { logError } from '../support/log';
import type { McpConnection } from './connection';
import { isModern, type Params, type Reply, toolList } from './messages';
import type { Upstream } from './upstream';

const MAX_PAGES = 100;

/** Shows a client only those tools of a wrapped server whose definitions the user has accepted. */
export class ToolFilter {
  /** `accepted` is called once a person has accepted tools that were withheld. */
  constructor(
    private readonly connection: McpConnection,
    private readonly server: string,
    private readonly upstream: Upstream,
    private readonly acceptedDefinitions: AcceptedDefinitions,
    private readonly accepted: () => void,
  ) {}

  /** Removes the tools whose definitions have changed from a response to `tools/list`. */
  filter(reply: Reply, params: Params): Reply {
    if (reply.error) return reply;
    const { tools } = this.parse(reply);
    const withheld = this.withhold(tools);
    const uncached = withheld.length > 0 && isModern(params) && { ttlMs: 0 };
    return {
      result: { ...reply.result, ...uncached, tools: tools.filter((tool) => !withheld.includes(tool)) },
    };
  }

  /** Asks the server afresh, since a client may go by an old list, and a server need not announce a change. */
  async check(
    name: string,
    { _meta }: Params,
    signal: AbortSignal,
  ): Promise<{ obstacle?: string; isRepeatable?: boolean }> {
    const envelope = Object.entries(_meta ?? {}).filter(([key]) =>
      key.startsWith('io.modelcontextprotocol/'),
    );
    const tools: ToolDefinition[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < MAX_PAGES); pages++) {
      const page = this.parse(
        await this.upstream.request('tools/list', { _meta: Object.fromEntries(envelope), cursor }, signal),
      );
      tools.push(...page.tools);
      cursor = page.nextCursor ?? undefined;
    }
    const tool = tools.find((one) => one.name === name);
    if (this.withhold(tools).some((one) => one.name === name))
      return {
        obstacle:
          "this tool's definition is new or has changed, and the user has not accepted that. Ask them to look at it, in VS Code or `airlock review`.",
      };
    if (!tool) return { obstacle: `${this.server} does not list this tool.` };
    const { readOnlyHint, idempotentHint } = (tool.annotations ?? {}) as Record<string, unknown>;
    return { isRepeatable: readOnlyHint === true || idempotentHint === true };
  }

  private parse({ result }: Reply): { tools: ToolDefinition[]; nextCursor?: string | null } {
    const list = toolList.safeParse(result);
    if (!list.success) throw new Refusal(`${this.server} gave no valid list of at most 2,000 tools`);
    return list.data;
  }

  private withhold(tools: ToolDefinition[]): ToolDefinition[] {
    const changed = this.acceptedDefinitions.changed(tools);
    this.acceptedDefinitions
      .review(changed, () => this.connection.startCall({ tool: 'tools/list', args: {} }))
      .then((isAccepted) => isAccepted && this.accepted())
      .catch((error: unknown) => logError(error));
    return changed;
  }
}
