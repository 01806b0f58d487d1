import type { FreezeSummary } from '../../server/protocol/session-messages';
import { byteSize } from '../../server/trace-view/formats';
import { count, oneLine } from '../../server/support/text';
import { sessionName } from '../text/words';

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [`  ${heading}`, ...lines.map((line) => `    ${oneLine(line, 2000)}`)] : [];
}

function describe(summary: FreezeSummary): string {
  const { session, workspace, hosts, hostCommands, tools, standing, problems } = summary;
  const outside = [
    ...section(
      'Hosts reached',
      hosts.map(
        ({ host, sent }) =>
          `${host}: ${sent === null ? "by the agent's own tool" : `${byteSize(sent)} sent`}`,
      ),
    ),
    ...section('Commands that ran outside a sandbox', hostCommands),
    ...section(
      'Tools used',
      tools.map(({ tool, calls }) => `${tool}: ${count(calls, 'call')}`),
    ),
  ];
  return [
    oneLine(`${sessionName(summary)} (${session}) in ${workspace}`, 2000),
    ...section('NOT CLEANED UP', problems),
    ...(outside.length > 0 ? outside : ['  No connection, tool call or unconfined command is on record.']),
    ...section(
      'Grants that still hold for new sessions; the Grants view revokes them',
      standing.map(({ action, pattern, lunch }) => (lunch ? 'the lunch switch' : `${action} ${pattern}`)),
    ),
  ].join('\n');
}

/** Describes what had reached the outside before a freeze, as plain text. */
export function freezeText(summaries: FreezeSummary[]): string {
  const heading = `Froze ${count(summaries.length, 'session')}. What had already reached the outside cannot be taken back.`;
  return `${[heading, ...summaries.map(describe)].join('\n\n')}\n`;
}
