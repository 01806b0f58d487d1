// Compares the names of agents, servers, tools and arguments with those that are known.
import { AGENT_TOOLS } from '../../../../policy-schema/agent-settings';
import { type Action, ACTIONS } from '../../../protocol/decision';
import { oneLine } from '../../../support/text';
import { escapeWildcard, matchesWildcard, parseWildcard } from '../../matching/wildcard';
import { scalarText } from '../../yaml/values';
import { rewrite } from '../fixes';
import type { KnownTools, Problem } from '../lint';
import { closest, meantBy } from '../spelling';
import { type InLayer, removePattern, respelled, writtenIn } from './problems';

const AGENTS = Object.keys(AGENT_TOOLS);

/** Any name can be given to a session, so only one that is much like a connected agent's counts. */
export function agentMeantBy(name: string): string | undefined {
  if (AGENTS.includes(name) || name.includes('*')) return undefined;
  const plain = (text: string): string => text.toLowerCase().replace(/^github|[^a-z\d]|cli$/g, '');
  return (
    AGENTS.find((agent) => [plain(agent), agent.split('-')[0]].includes(plain(name))) ?? meantBy(name, AGENTS)
  );
}

export function actionOfOwnTool(text: string): Action | undefined {
  const [agent = '', tool = ''] = text.split('/');
  const tools: Partial<Record<Action, string>> = Object.hasOwn(AGENT_TOOLS, agent)
    ? (AGENT_TOOLS[agent] ?? {})
    : {};
  return ACTIONS.find((action) => tools[action]?.split(' ').includes(tool));
}

/** Returns the argument names of each known tool that a pattern fits, or null where its server is not known. */
function toolsFitting(text: string, servers: KnownTools): (string[] | null)[] | null {
  const [server = '', name = ''] = text.split(/\/(.*)/s);
  const tools = servers.get(server);
  const runs = parseWildcard(name);
  return tools ? [...tools].filter(([tool]) => matchesWildcard(runs, tool)).map(([, names]) => names) : null;
}

export function* unknownTools({ yaml, at, rule, facts: { known } }: InLayer): Iterable<Problem> {
  const servers = known?.tools();
  if (!servers) return;
  for (const key of ['tool', 'except'] as const) {
    for (const [index, text] of writtenIn(yaml, at, rule, key).entries()) {
      const [server = '', name = ''] = text.split(/\/(.*)/s);
      const fitting = toolsFitting(text, servers);
      if (fitting?.length) continue;
      if (!fitting) {
        const meant = meantBy(server, [...servers.keys()]) ?? agentMeantBy(server);
        if (meant)
          yield respelled(
            { yaml, rule },
            [...at, key, index],
            `no server named \`${server}\` is known`,
            `${meant}/${name}`,
          );
        continue;
      }
      const tools = [...(servers.get(server)?.keys() ?? [])];
      const meant = toolMeantBy(name, tools);
      const some = `${tools
        .slice(0, 8)
        .map((tool) => oneLine(tool, 60))
        .join(', ')}${tools.length > 8 ? ' and more' : ''}`;
      const why = `\`${name}\` fits none of the tools of \`${server}\`${meant ? '' : `, which are ${some}`}`;
      const problem = respelled({ yaml, rule }, [...at, key, index], why, meant && `${server}/${meant}`);
      // A denial may be meant for a tool that the server has yet to get, so no fix takes it away.
      const mayGo = !meant && key === 'tool' && rule.effect === 'allow';
      yield mayGo ? { ...problem, fix: removePattern(yaml, at, [key, index], rule.tool?.length) } : problem;
    }
  }
}

/** The words of a name may be in another order, as in `delete_*` for `issue_delete`. */
function toolMeantBy(name: string, tools: string[]): string | undefined {
  const wordsOf = (text: string): string[] => text.split(/[^A-Za-z\d]+|(?<=[a-z])(?=[A-Z])/).filter(Boolean);
  const [word, ...more] = wordsOf(name);
  if (word === undefined) return undefined;
  if (name.includes('*')) {
    const meant = more.length === 0 && closest(word, tools.flatMap(wordsOf));
    const candidates = meant
      ? [name.replace(word, meant), `${meant}*`, `*${meant}*`]
      : [name.replaceAll('-', '_'), name.replaceAll('_', '-')];
    return candidates.find((pattern) => tools.some((tool) => matchesWildcard(parseWildcard(pattern), tool)));
  }
  const sorted = (text: string): string => wordsOf(text).join(' ').toLowerCase().split(' ').sort().join(' ');
  const meant = tools.find((tool) => sorted(tool) === sorted(name)) ?? meantBy(name, tools);
  if (meant) return escapeWildcard(meant);
  return tools.some((tool) => tool.startsWith(name)) ? `${name}*` : undefined;
}

export function* unknownArguments({ yaml, at, rule, facts: { known } }: InLayer): Iterable<Problem> {
  if (!rule.args || !known) return;
  const tools = (rule.tool ?? []).flatMap((text) => toolsFitting(text, known.tools()) ?? [null]);
  if (tools.length === 0 || tools.includes(null)) return;
  const names = new Set(tools.flatMap((one) => one ?? []));
  for (const name of Object.keys(rule.args).filter((one) => !names.has(one))) {
    const range = yaml.rangeOf([...at, 'args', name], 'key');
    const meant =
      closest(name, names) || [...names].find((one) => one.toLowerCase().includes(name.toLowerCase()));
    const canRename = meant !== undefined && !Object.hasOwn(rule.args, meant);
    yield {
      message: `no tool of this rule has an argument \`${name}\`${canRename ? `; did you mean \`${meant}\`?` : ''}`,
      range,
      fix: canRename ? rewrite(range, scalarText(meant), rule.effect !== 'deny') : undefined,
    };
  }
}
