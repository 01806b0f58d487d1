import { expect, test } from 'vitest';
import { parseRules } from '../../../../server/agents/codex/rules';

const read = (text) => parseRules(text, 'mine.rules').map(({ effect, name }) => `${effect} ${name}`);

test('rules that forbid or ask are read, as people and Codex write them', () => {
  const text = `\ufeff# prefix_rule(pattern=["commented"], decision="forbidden")\r
    prefix_rule(pattern=["ls"], decision="allow")
    prefix_rule(pattern=["cat"])
    prefix_rule(
      decision = 'forbidden',  # (never)
      pattern = ["git", ["push", 'pull',],],
      justification = "Use prefix_rule(x), or \\"ask\\" )",
      match = [["git", "push"]],
    )
    prefix_rule(["rm", "#"], "prompt")`;
  expect(read(text)).toEqual(['deny prefix_rule(git push|pull)', 'ask prefix_rule(rm #)']);
  expect(parseRules(text, '')[0].patterns).toEqual(
    expect.arrayContaining(['git pull', 'git push *', '/*/git push']),
  );
});

test.each(['prefix_rule(pattern=[tool], decision="forbidden")', 'prefix_rule(pattern=["a"], decision=NO)'])(
  '%s asks about every command',
  (text) => expect(parseRules(text, '')).toMatchObject([{ effect: 'ask', patterns: ['*'] }]),
);
