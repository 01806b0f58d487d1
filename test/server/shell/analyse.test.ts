import { spawnSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { analyse } from '../../../server/shell/analyse';
import { needs, requires } from '../../support/machine';
import { createWorld } from '../../support/world';

requires(needs.program('bash'));

// `mark` only notes its first argument. Each text is written so that every command in it is reached.
const world = createWorld({ '../bin/mark': '#!/bin/sh\nprintf "%s\\n" "$1" >> "$MARKS"\n', file: 'x\n' });
chmodSync(world.path('../bin/mark'), 0o755);
afterAll(() => world.dispose());

test.each([
  'mark a; mark b && mark c | mark d & wait',
  '! mark a || mark b',
  '(mark a; { mark b; }) > "$(mark c)/dev/null"',
  'if mark a; then mark b; fi; until mark c; do :; done',
  'for x in $(mark a) 1; do mark b; done; for ((i = 0$(mark c); i < 1; i++)); do mark d; done',
  'case $(mark a)x in $(mark b)y | x) mark c ;; esac',
  'f() { mark a; }; function g { f; }; g',
  'echo "$(mark a)" `mark b` "`mark c`" $(echo $(mark d))',
  'echo `echo \\`mark a\\``',
  'cat <(mark a) - < <(mark b)',
  'echo ${x:-$(mark a)} "${PATH/$(mark b)/}" $((1$(mark c))) $[1$(mark d)]',
  'x=$(mark a) y=(1 $(mark b)); z[0$(mark c)]=1; export w="$(mark d)"',
  'A=$(mark a) mark b',
  '[[ -z $(mark a) && x == $(mark b)x ]]; (( 1$(mark c) ))',
  'cat <<E\n$(mark a) `mark b` \\$(mark c)\nmark d\nE',
  'cat <<-E\n\t$(mark a)\n\tE\nmark b',
  "cat <<'E'\n$(mark a)\nE\ncat <<\\F\n$(mark b)\nF\nmark c",
  'cat <<< "$(mark a)"',
  "mark f; echo 'mark a' \"mark b\" '$(mark c)' \\; mark d # ; mark e",
  'echo a#b; mark a',
  "m'a'\"r\"\\k a; $'m\\x61rk' b; ma\\\nrk c",
  '2>/dev/null mark a; mark >/dev/null b',
  'time mark a; time -p mark b | mark c',
  'coproc mark a; wait',
  'eval "mark a;" mark b; eval -- mark c',
  'sh -c "mark a" mark b; bash -ec \'bash -c "mark c"\'; bash -o pipefail -c -- "mark d"',
  'env A=1 mark a; env -u B -- mark b; env -S "mark c"; env A=mark true d',
  'timeout -s KILL 9 mark a; timeout --kill-after=1 9 nice -n 1 mark b; nice -3 nohup mark c',
  'command mark a; command -v mark b; builtin eval mark c; exec mark d',
  'xargs -n 1 mark a < file; xargs -I % mark b % < file',
  'find file -exec mark a {} \\; -exec mark b {} +',
  'trap "mark a" EXIT',
  'trap -- "mark a" EXIT',
  'bash -c - "mark a"; sh -c - "mark b"',
  'bash -oc pipefail "mark a"; bash -eOc extglob "mark b"',
  'bash -posix -c "mark a"; bash -verbose -c "mark b"; bash -norc -c "mark c"',
  'env --ch . --un B mark a; env --split "mark b"; timeout --sig KILL 9 nice --adj 1 mark c',
  'xargs --max-a 1 mark a < file; xargs --rep=% mark b % < file',
  'd=/usr/bin; $d/env mark a; "$d"/timeout 9 mark b; $d/../../bin/sh -c "mark c"',
  'mark a\necho "unclosed',
])('finds what Bash runs in %j', (text) => {
  const marks = world.path('marks');
  writeFileSync(marks, '');
  const env = { PATH: `${world.path('../bin')}:${world.env.PATH}`, MARKS: marks };
  // With a socket for its input, an inner Bash would read the user's start-up files.
  spawnSync('bash', ['--norc', '-c', text], { cwd: world.workspace, env, stdio: 'ignore' });
  const ran = new Set(world.read('marks').split('\n').filter(Boolean));

  const found = analyse(text).commands.filter(({ words }) => words[0]?.text === 'mark');
  expect(new Set(found.map(({ words }) => words[1].text))).toEqual(ran);
  expect(ran.size).toBeGreaterThan(0);
});

test.each([
  'sudo -r admin -t domain mark a',
  'sudo --role admin --type domain --other-user b mark a',
  'sudo --close-from 5 --chroot /a --command-timeout 9 mark a',
  'stdbuf --input 0 --output L --error L mark a',
  'ionice --class 2 --classdata 7 mark a',
  'sudo --us root --chd /a mark a',
])("an option's value is not taken for the program in %j", (text) => {
  expect(analyse(text).commands[1].words.map((word) => word.text)).toEqual(['mark', 'a']);
});

test.each(['$d/env mark a', './env mark a', 'xargs -I env env mark a'])(
  'a wrapper that could be another program needs a rule of its own in %j',
  (text) => {
    expect(analyse(text).commands.at(-2)).toMatchObject({ needsNoRule: false });
  },
);
