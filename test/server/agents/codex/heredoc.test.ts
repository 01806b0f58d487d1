import { expect, test } from 'vitest';
import { asHeredoc, patchInShell } from '../../../../server/agents/codex/heredoc';

test.each([
  [asHeredoc('+a'), '.'],
  ['applypatch << EOF\r\n+a\r\nEOF\r\n', '.'],
  [`cd 'a b' && apply_patch <<"X"\n+a\nX`, 'a b'],
])('%j is a patch', (command, folder) => expect(patchInShell(command)).toEqual({ patch: '+a', folder }));

test.each([
  'apply_patch <<X\n+a\nX\nrm b\nX',
  'apply_patch <<X && rm b\n+a\nX',
  'apply_patch <<X\n+a',
  'cd "$HOME" && apply_patch <<X\n+a\nX',
  'rm b; apply_patch <<X\n+a\nX',
])('%j stays a command', (command) => expect(patchInShell(command)).toBeNull());
