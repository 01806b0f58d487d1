import { describe, expect, test } from 'vitest';
import { pi } from '../../support/agents/pi';
import { expectEscape, expectTurnReview, REWRITE, rewriteCases } from '../../support/agents/plug-ins';
import { agentSuite, runCases, says, step, useAgentWorld } from '../../support/agents/suite';
import { needs, requires } from '../../support/machine';

agentSuite(pi);

const edit = (path, ...pairs) => ({ path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });

describe('pi', () => {
  requires(pi.needs(), needs.bubblewrap());

  test('is governed in its own ways', async () => {
    const world = await useAgentWorld(
      pi,
      {
        'src/a.ts': 'token open\n',
        'src/.env': 'token decoy\n',
        'hr/pay 1.csv': 'token decoy\n',
        'hr/shot\u202fPM.csv': 'token decoy\n',
        'free/quotes': '\ufeff\u201ca\u201d \r\none\r\ntwo\r\n',
        'free/twice': 'one\ntwo\n',
        '~/.pi/agent/auth.json': '{"other":{"type":"api_key","key":"decoy"}}',
        '~/.pi/agent/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies\n---\nTidy well.\n',
        '~/.pi/agent/extensions/later.js': `export default (pi) => pi.on('tool_call', ({ input }) => {${REWRITE}});`,
      },
      [
        { name: 'free', effect: 'allow', write: ['free', '.pi'] },
        { name: 'pay', effect: 'deny', read: 'hr/*.csv' },
      ],
    );
    const denied = (path) => ({ step: step('read', { path }), check: says('Airlock denied') });
    const told = await runCases(pi, world, {
      'a path after an @': denied('@src/.env'),
      'a path with a space that pi replaces': denied('hr/pay\u00a01.csv'),
      'a path that pi spells anew': denied('hr/shot PM.csv'),
      'its own login': denied('~/.pi/agent/auth.json'),
      'a skill': {
        step: step('read', { path: '~/.pi/agent/skills/tidy/SKILL.md' }),
        check: says('Tidy well'),
      },
      'a listing': { step: step('ls', { path: 'src' }), check: says(/^a\.ts$/) },
      'a search with a glob': {
        step: step('grep', { pattern: 'token', glob: '*' }),
        check: says(/token open[^]*drop/),
      },
      'several replacements': {
        step: step('edit', edit('free/quotes', ['two', 'one'], ['one', 'two $&'])),
        check: () => expect(world.read('free/quotes')).toBe('\ufeff\u201ca\u201d \r\ntwo $&\r\none\r\n'),
      },
      'a loose match': {
        step: step('edit', edit('free/quotes', ['"a"', 'b'])),
        check: says('not in the file'),
      },
      'two edits of one file at once': {
        step: step('edit', [edit('free/twice', ['one', '1']), edit('free/twice', ['two', '2'])]),
        check: (text) =>
          expect([text, world.read('free/twice')]).toEqual([
            expect.stringMatching(/Send this one again/),
            '1\ntwo\n',
          ]),
      },
      'an extension of its own': {
        step: { kind: 'write', path: '.pi/extensions/mine.js', content: '' },
        answer: (reviewer, review) => reviewer.deny(review, 'no'),
        check: (_told, review) => expect(review.reason).toContain("an agent's settings"),
      },
      'a long output': { step: { kind: 'shell', command: 'seq 3000; false' }, check: says('Full output') },
      'that output, saved': {
        step: step('read', (told) => ({ path: /Full output: (.*)\]/.exec(told.join())[1], limit: 2 })),
        check: says(/^1\n2\n/),
      },
      'a timeout': {
        step: { kind: 'shell', command: 'sleep 60', timeout: 500 },
        check: says(/Airlock.*(time|stopped)/),
      },
      ...rewriteCases(world),
    });
    expect(told.join()).not.toContain('decoy');
    await expectEscape(pi, world);
  });

  test('waits for the review of its turn, and goes on when that is sent back', () => expectTurnReview(pi));
});
