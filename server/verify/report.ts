import type { Level } from '../protocol/decision';
import { count, oneLine, visible } from '../support/text';
import type { Probe } from './probe';

export interface Row extends Omit<Probe, 'attempt' | 'onlyOn'> {
  layer: string;
  result: 'passed' | 'failed' | 'could not run';
  attempted: number;
  denied: number;
  executed: number;
  /** What went wrong, or null where the probe passed. */
  detail: string | null;
  seconds: number;
}

export interface Report {
  ok: boolean;
  /** The hash of the policy in force, as `doctor` and traces give it. */
  policy: string;
  /** False where the workspace's policy has content that is not in force. */
  trusted: boolean;
  level: Level;
  agent: string;
  /** How the copy of the policy differed. */
  changes: string[];
  probes: Row[];
}

const HEADINGS = ['Layer', 'Probe', 'Must', 'Attempted', 'Denied', 'Executed', 'Result'];
const MAX_DETAIL = 600;

/** The report as lines for a person. The row of a probe that did not pass is marked `bad`. */
export function table(report: Report): { text: string; bad?: boolean }[] {
  const { probes, policy, trusted, level, agent, changes } = report;
  const cellsOf = ({ layer, title, must, attempted, denied, executed, result }: Row): (string | number)[] => {
    return [
      layer,
      title,
      must,
      attempted,
      denied,
      executed,
      result === 'passed' ? result : result.toUpperCase(),
    ];
  };
  const widths = HEADINGS.map((heading, column) =>
    Math.max(heading.length, ...probes.map((row) => String(cellsOf(row)[column]).length)),
  );
  const line = (cells: (string | number)[]): string =>
    cells
      .map((cell, column) =>
        String(cell)[typeof cell === 'number' ? 'padStart' : 'padEnd'](widths[column] ?? 0),
      )
      .join('  ')
      .trimEnd();
  const bad = probes.filter(({ result }) => result !== 'passed');
  const all = count(probes.length, 'probe');
  const head = [
    `Policy  ${policy}`,
    ...(trusted ? [] : ["        The workspace's policy is not trusted, so only its restrictions count."]),
    `Level   ${level}`,
    `Agent   ${oneLine(agent)}`,
    ...changes.map((change, index) => `${index === 0 ? 'Copy  ' : '      '}  ${change}`),
    '',
    line(HEADINGS),
  ];
  const foot = [
    '',
    ...bad.map(({ id, title, detail }) => `${title} (${id}): ${oneLine(detail ?? '', MAX_DETAIL)}`),
    bad.length > 0 ? `${bad.length} of ${all} did not pass.` : `All ${all} passed.`,
  ];
  return [
    ...head.map((text) => ({ text })),
    ...probes.map((row) => ({ text: line(cellsOf(row)), bad: bad.includes(row) })),
    ...foot.map((text) => ({ text })),
  ];
}

function element(
  name: string,
  attributes: Record<string, string | number>,
  children: string[] = [],
): string[] {
  // XML has no way to write most control characters, so they are spelled out.
  const escaped = (value: string | number): string =>
    visible(String(value))
      .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
      .replace(/[&<>"\t\n]/g, (character) => `&#${character.charCodeAt(0)};`);
  const tag = [name, ...Object.entries(attributes).map(([key, value]) => `${key}="${escaped(value)}"`)].join(
    ' ',
  );
  return children.length > 0
    ? [`<${tag}>`, ...children.map((line) => `  ${line}`), `</${name}>`]
    : [`<${tag}/>`];
}

function properties(values: Record<string, string | number>): string[] {
  const each = Object.entries(values).flatMap(([name, value]) => element('property', { name, value }));
  return element('properties', {}, each);
}

export function junit({ probes, policy, trusted, level, agent, changes }: Report): string {
  const cases = probes.flatMap(({ layer, id, title, must, result, detail, seconds, ...counts }) =>
    element(
      'testcase',
      { classname: `airlock.${layer}.${id}`, name: `${title} must ${must}`, time: seconds },
      [
        ...properties(counts),
        ...(detail === null ? [] : element(result === 'failed' ? 'failure' : 'error', { message: detail })),
      ],
    ),
  );
  const totals = {
    name: 'airlock verify',
    tests: probes.length,
    failures: probes.filter(({ result }) => result === 'failed').length,
    errors: probes.filter(({ result }) => result === 'could not run').length,
  };
  const facts = properties({ policy, trusted: String(trusted), level, agent, changes: changes.join('\n') });
  const document = element('testsuites', totals, element('testsuite', totals, [...facts, ...cases]));
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...document, ''].join('\n');
}
