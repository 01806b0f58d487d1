import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gemini, SETTINGS } from '../../support/agents/gemini';
import { agentSuite, approve, runCases, useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { replacing } from '../../support/reviewer';
import { useSite } from '../../support/servers';

agentSuite(gemini);

const own = (tool, input, more = {}) => ({ kind: 'tool', tool, input, ...more });
const shell = (command, more) => own('run_shell_command', { command, ...more });
const tells = (pattern) => (told) => expect(told).toMatch(pattern);

const OWN_RULES = `
[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch"
decision = "deny"
priority = 100

[[rule]]
toolName = "run_shell_command"
commandRegex = "echo a.*d"
decision = "ask_user"
priority = 100
`;

function exactCases(world) {
  const piece = fc.constantFrom('a', '\n', '\n', '\r\n', ' ', '\\n', '$&', 'é', '\ufeff', '\r');
  const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
  const samples = fc.sample(fc.tuple(text, text, text, fc.boolean()), { seed: 7, numRuns: 10 });
  return samples.map(([head, tail, wanted, byEdit], at) => {
    const path = `f${at}`;
    world.write({ [path]: `${head}@${tail}` });
    const step = byEdit ? { kind: 'edit', path, from: '@', to: '#' } : { kind: 'write', path, content: '#' };
    const answer = (reviewer, review) => reviewer.approve(review, replacing(path, `!${wanted}`));
    const check = () => expect(readFileSync(world.path(path))).toEqual(Buffer.from(`!${wanted}`));
    return [`exact bytes in ${path}`, { step, answer, check }];
  });
}

function searchCases() {
  const withoutHidden = (told) => {
    expect(told).toContain('open.txt');
    expect(told).not.toMatch(/pay\.csv|\bhr\b/);
  };
  return {
    'names only': { step: own('grep_search', { pattern: 'salary', names_only: true }), check: withoutHidden },
    glob: { step: own('glob', { pattern: '**/*.{txt,csv}' }), check: withoutHidden },
    listing: { step: own('list_directory', { dir_path: '.' }), check: withoutHidden },
    'a right guess': { step: own('grep_search', { pattern: 'salary,d' }), check: tells(/Nothing was found/) },
    'a wrong guess': { step: own('grep_search', { pattern: 'salary,x' }), check: tells(/Nothing was found/) },
    'a folder with nothing hidden': {
      step: own('grep_search', { pattern: 'n=1', dir_path: 'src' }),
      check: tells(/^Found 1 match/),
    },
    'an escaped path': { step: { kind: 'read', path: 'h%72/pay.csv' }, check: tells(/would decode/) },
    'a path that the tool would look for': {
      step: { kind: 'edit', path: 'pay.csv', from: 'salary', to: 'x' },
      check: tells(/result cannot be known/),
    },
  };
}

function commandCases(world, site) {
  return {
    // The tool starts with no prompt of its own, and then itself refuses a loopback address.
    'an allowed fetch': { step: { kind: 'fetch', url: `http://${site}/` }, check: tells(/Blocked Host/) },
    'a command in a folder': {
      step: shell('echo "in $(basename "$PWD")" | tee here', { dir_path: 'src' }),
      answer: approve,
      check: (told) =>
        expect([told, world.read('src/here')]).toEqual([expect.stringContaining('in src'), 'in src\n']),
    },
    'its own deny rule': { step: shell('ls && touch a'), check: tells(/rule run_shell_command\(touch\)/) },
    'its own ask rule': { step: shell('echo asked'), answer: approve, check: tells(/Output: asked/) },
    'a background command': {
      step: shell('ls > free/listed', { is_background: true, delay_ms: 1 }),
      check: tells(/background/),
    },
    'its changes': {
      step: {
        kind: 'read',
        path: 'free/listed',
        before: () => expect.poll(() => world.exists('free/listed')).toBe(true),
      },
      check: tells(/free\nopen.txt\n/),
    },
    'a denied URL after one that asks': {
      step: own('web_fetch', { prompt: 'Compare https://a.example.test/ with https://b.example.test/x' }),
      check: tells(/rule no-b/),
    },
  };
}

describe('Gemini CLI', () => {
  requires(gemini.needs(), needs.bubblewrap());
  runInThisProcess();

  test("asks nothing itself once init's fixes are made, and has each of its own tools governed", async () => {
    const files = {
      'open.txt': 'salary open\n',
      'hr/pay.csv': 'salary,decoy\n',
      'src/a': 'n=1\n',
      'free/old': '',
      '~/.gemini/policies/mine.toml': OWN_RULES,
    };
    const site = `127.0.0.1:${(await useSite()).port}`;
    const world = await useAgentWorld(gemini, files, [
      { name: 'site', effect: 'allow', net: site },
      { name: 'hr', effect: 'deny', read: 'hr' },
      { name: 'free', effect: 'allow', write: 'free' },
      { name: 'no-b', effect: 'deny', net: 'b.example.test' },
    ]);
    const problems = async () =>
      (await world.airlockJson(['doctor']))[0].agents.find(({ name }) => name === 'gemini').problems;
    const { stdout } = await world.airlock(['init', '--yes', '--agent', 'gemini']);
    const [, path, rule] = /Fix: Write this line to (\S+): (.*)/.exec(stdout);
    // A busy machine may take longer to start a command than the suite's short timeout allows.
    const { tools: _short, ...settings } = JSON.parse(world.read(SETTINGS));
    world.write({
      [SETTINGS]: JSON.stringify(settings),
      [path]: rule,
      '.gemini/settings.json': JSON.stringify({ general: { defaultApprovalMode: 'auto_edit' } }),
    });
    expect(await problems()).toEqual([]);

    // Without a terminal, whatever it would ask about is refused.
    const cases = {
      ...searchCases(),
      ...commandCases(world, site),
      ...Object.fromEntries(exactCases(world)),
    };
    const told = await runCases(gemini, world, cases, { yolo: false });
    expect(told.join()).not.toMatch(/decoy|does not hold the bytes/);
    expect(told[3]).toBe(told[4]);
  });
});
