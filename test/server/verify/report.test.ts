import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { junit, table } from '../../../server/verify/report';
import { needs, requires } from '../../support/machine';

const row = { layer: 'files', id: 'token', title: 'a token', must: 'be refused', attempted: 1, seconds: 0 };
const reportOf = (details) => ({
  ok: false,
  policy: 'hash',
  trusted: true,
  level: 'staged' as const,
  agent: details[0],
  changes: [],
  probes: details.map((detail, index) => {
    return { ...row, denied: 0, executed: 1, result: index ? 'failed' : 'could not run', detail };
  }),
});

describe('JUnit', () => {
  requires(needs.program('python3'));

  test('any text stays text for another parser', () => {
    const markup = "\"/><x>&amp; ]]> 'a'\n\tb";
    const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
    const odd = fc.sample(fc.string({ unit }), { seed: 8, numRuns: 300 });
    const input = junit(reportOf([markup, '\u001b[2J\0\uffff', ...odd]));
    const read = `import json, sys, xml.etree.ElementTree as xml
root = xml.parse(sys.stdin.buffer).getroot()
print(json.dumps([root.attrib, [[one.tag, one.get('message')] for one in root.iterfind('.//*[@message]')]]))`;
    const [totals, messages] = JSON.parse(execFileSync('python3', ['-c', read], { input, encoding: 'utf8' }));
    expect(totals).toMatchObject({ tests: '302', failures: '301', errors: '1' });
    expect(messages).toHaveLength(302);
    expect(messages.slice(0, 2)).toEqual([
      ['error', markup],
      ['failure', '\\u001b[2J\\u0000\ufffd'],
    ]);
  });
});

test('the table marks rows that did not pass, and a detail cannot add a line', () => {
  const lines = table(reportOf(['one\nAll 2 probes passed.', 'two']));
  expect(lines.filter(({ bad }) => bad).map(({ text }) => text.split(/ {2,}/).at(-1))).toEqual([
    'COULD NOT RUN',
    'FAILED',
  ]);
  expect(lines.filter(({ text }) => text.includes('\n'))).toEqual([]);
  expect(lines.at(-1)?.text).toBe('2 of 2 probes did not pass.');
});
