import type { CallDetails } from '../../server/protocol/trace';
import { oneLine, visible } from '../../server/support/text';
import { ruleName } from '../text/words';

/** Indented, so that nothing in it can pass for a heading or a field. */
function section(heading: string, text: string | null): string[] {
  return text ? ['', heading, visible(text.trimEnd()).replace(/^/gm, '    ')] : [];
}

/** What landed and, where that is something else, what was proposed. */
export function diffText({ diffs }: CallDetails): string {
  const titled = (title: string, path: string, diff: string): string =>
    `# ${title}: ${oneLine(path)}\n${visible(diff.replaceAll('\r\n', '\n').trimEnd())}\n`;
  return diffs
    .flatMap(({ path, proposed, landed }) => [
      ...(landed === proposed
        ? []
        : [titled(landed === undefined ? 'Proposed, and did not land' : 'Proposed', path, proposed)]),
      ...(landed === undefined ? [] : [titled('Landed', path, landed)]),
    ])
    .join('\n');
}

export function callText(call: CallDetails): string {
  const fields = {
    Call: `${call.tool}: ${call.action} ${call.target}`,
    Outcome: call.status === null ? call.outcome : `${call.outcome}, exit status ${call.status}`,
    Decision: `${call.effect}, by ${ruleName(call)}${call.source ? ` (${call.source})` : ''}`,
    Reason: call.reason,
    Risk: call.risk,
    Answered: call.approver && `by ${call.approver}, after ${Math.round(call.waited / 1000)} s`,
    Agent: `${call.agent}, for ${call.user}`,
    Task: call.task,
    Time: call.time,
    Level: call.level,
    Id: call.id,
    Session: call.session,
  };
  const accesses = call.accesses.map(({ action, target, effect, outcome }) =>
    oneLine(`${action} ${target}: ${effect}, ${outcome}`, 1000),
  );
  return [
    ...Object.entries(fields).flatMap(([name, value]) =>
      value ? [name.padEnd(10) + oneLine(value, 1000)] : [],
    ),
    ...section('Arguments', JSON.stringify(call.args, null, 2)),
    ...section('Accesses', accesses.join('\n')),
    ...section('The agent was told', call.note),
    ...section('Output', call.output),
    '',
    diffText(call),
  ].join('\n');
}
