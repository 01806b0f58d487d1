import { expect, test } from 'vitest';
import { EXIT } from '../../server/cli/output';
import { createProgram } from '../../server/cli/program';
import { readProjectFile } from '../support/manual';

const page = readProjectFile('docs/command-line.md');
const sections = page.split(/^## /m).map((text) => ({ heading: text.split('\n')[0], text }));
const sectionOf = (name) => sections.find(({ heading }) => heading === name)?.text ?? '';

const visible = (parent) => parent.createHelp().visibleCommands(parent);
const commands = visible(createProgram()).flatMap((top) =>
  [top, ...visible(top).filter((one) => one.name() !== 'help')].map((command) => ({
    command,
    name: command === top ? top.name() : `${top.name()} ${command.name()}`,
    group: top.helpGroup().replace(/:$/, ''),
  })),
);

/** The items of a group's list that start with this command, or with one beneath it. */
const itemsOf = (group, name) =>
  sectionOf(group)
    .split('\n')
    .filter((item) => new RegExp(`\`${name}[ \`]`).test(/^- (`[^`]+`(, | and )?)+/.exec(item)?.[0] ?? ''))
    .join('\n');

test.each(commands)('`$name` is under "$group", with each of its flags', ({ command, name, group }) => {
  const items = itemsOf(group, name);
  expect(items).not.toBe('');
  const shared = [
    '--json',
    sectionOf('Filters').includes(`\`${name}\``) ? sectionOf('Filters') : '',
    items.includes('the flags of `session start`') ? itemsOf('Policy and permissions', 'session start') : '',
  ];
  const named = [items, ...shared].join(' ').match(/--[\w-]+/g)!;
  expect(command.options.filter(({ hidden, long }) => !hidden && !named.includes(long))).toEqual([]);
});

test('the groups come in the order of `airlock --help`', () => {
  const groups = [...new Set(commands.map(({ group }) => group))];
  expect(sections.slice(1, groups.length + 1).map(({ heading }) => heading)).toEqual(groups);
});

test.each(Object.values(EXIT))('status %i has a row', (status) => {
  expect(sectionOf('Exit statuses')).toContain(`\n| ${status} |`);
});
