import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { callTool, POLICY, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

runInThisProcess();

const shell = (world, text, env = {}) => world.airlock(['run', '--', 'bash', '-c', text], { env });

/** Does as the user would: pastes the advised command into a shell. */
async function follow(world, note) {
  const [, words] = /`airlock ([^`]+)`/.exec(note);
  const { stdout } = await world.start('sh', ['-c', `printf '%s\\0' ${words}`]).done;
  expect(await world.airlock(stdout.split('\0').slice(0, -1))).toMatchObject({ status: 0 });
}

describe('a command that misses something withheld', () => {
  requires(needs.bubblewrap());

  test('is told of a hidden file, a folder outside and a variable, each with the command that opens it alone', async () => {
    const world = await useGovernedWorld({
      '.gitignore': '.env\n',
      '.env': 'settings\n',
      'app/.env': 'DECOY\n',
      '~/my code/prices/a.txt': 'beside\n',
      '~/my code/other/a.txt': 'DECOY\n',
      'show.sh': `cat .env; cat ~/"my code/prices/a.txt"; echo "\${SHOP_TOKEN:?is not set}"\n`,
    });
    const env = { SHOP_TOKEN: 'passed-in', OTHER_TOKEN: 'DECOY' };
    const { stderr } = await shell(world, 'bash show.sh', env);
    const notes = stderr.split('\n').filter((line) => line.startsWith('Airlock'));
    expect(notes).toEqual([
      expect.stringMatching(/\.env is hidden from commands: Environment files hold secrets \(rule env-files/),
      expect.stringContaining('my code/prices is outside the workspace'),
      expect.stringContaining('variable SHOP_TOKEN is withheld'),
    ]);
    expect(stderr).not.toMatch(/passed-in|DECOY/);

    for (const note of notes) await follow(world, note);
    expect(
      await shell(
        world,
        'bash show.sh; find . -name .env -exec grep DECOY {} +; env | grep DECOY; grep -rs DECOY ~',
        env,
      ),
    ).toMatchObject({
      stdout: 'settings\nbeside\npassed-in\n',
      stderr: '',
    });
  });

  test('is told where a pipe hides its failure, and in the words of pip, but not of a port that nobody serves', async () => {
    const world = await useGovernedWorld({ '.gitignore': '.env\n', '.env': 'A=1\n', '~/wheels/a.whl': '' });
    const stderrOf = async (text) => (await shell(world, text)).stderr;
    expect(await stderrOf('printf "DB_PASSWORD is not set" | tail')).toMatch(/^\nAirlock: \.env is hidden/);
    expect(await stderrOf(`echo "Location '$HOME/wheels' is ignored: it is a non-existing path"`)).toContain(
      'wheels is outside',
    );
    expect(await stderrOf('curl -sS localhost:3999')).not.toContain('Airlock');
  });

  test('is told that its own timeout stopped it, and that a denial has taken its commit along', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'one\n' });
    const reviewer = await useReviewer(world);
    async function run(input) {
      const { command } = (await callTool(world, 'Bash', input)).input;
      return (await world.start('bash', ['-c', command]).done).stderr;
    }
    expect(await run({ command: 'sleep 30', timeout: 200 })).toContain("this call's timeout of 200ms");
    const committing = run({ command: 'echo two > a.txt; git add a.txt; git commit -qm two' });
    await reviewer.deny(await reviewer.next());
    expect(await committing).toMatch(/a\.txt did not land[^]*Nor did what git did/);
  });

  test('is given no way to a credential in the home folder, and no note where nothing was withheld', async () => {
    const world = await useGovernedWorld({ '~/.aws/credentials': 'DECOY' });
    const { stderr } = await shell(world, 'name=~/.aws/credentials; cat $name');
    expect(stderr).toMatch(/credentials is hidden from commands: .*rule credential-stores[^`]*$/);
    const plain = await shell(world, `cat absent.txt ~/absent.txt ./${'a'.repeat(300)}`, {
      SHOP_TOKEN: 'DECOY',
    });
    expect(plain.stderr).not.toContain('Airlock');
  });

  test("is told of a socket, which the user's own policy then lends", async () => {
    const world = await useGovernedWorld();
    const path = `${world.base}/engine.sock`;
    const server = createServer((socket) => socket.end('engine')).listen(path);
    onTestFinished(() => void server.close());
    const ask = () =>
      shell(world, `node -e 'net.connect("${path}").pipe(process.stdout)'`, {
        ENGINE_HOST: `unix://${path}`,
      });
    await follow(world, (await ask()).stderr);
    expect((await ask()).stdout).toBe('engine');

    const elsewhere = world.path('~/elsewhere');
    world.git('init', '-q', elsewhere);
    expect((await world.airlock(['check', 'read', 'a.txt'], { cwd: elsewhere })).status).toBe(0);
  });
});

describe('what would have no effect', () => {
  test('is refused with the reason, and changes nothing', async () => {
    const rules = [
      { name: 'drafts', effect: 'deny', read: 'drafts' },
      { name: 'nights', effect: 'deny', write: 'docs', when: { hours: '00:00-23:59' } },
    ];
    const world = await useGovernedWorld({ '.env': '' }, { extends: 'airlock:recommended', rules });
    const before = world.read(POLICY);
    for (const [words, reason] of [
      ['grant read .env --always', /no effect.*rule env-files.*`airlock policy allow file \S+\.env`/],
      ['grant read ~/.ssh --always', /no effect.*rule credential-stores/],
      ['grant write .git/hooks/pre-commit --always', /no effect.*rule built-in:git-hooks/],
      ['grant net 169.254.169.254:80 --always', /no effect.*rule built-in:metadata-addresses/],
      ['policy allow file drafts/a.txt', /would not open drafts\/a\.txt.*rule drafts/],
      ['policy allow file ../a.txt', /not in the workspace/],
      ['policy allow host 169.254.169.254:80', /would not open.*metadata-addresses/],
      ['policy allow host *', /name one host/],
      ['policy allow variable A=B', /name of a variable/],
    ])
      expect(await world.airlock(words.split(' ')), words).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(reason),
      });
    expect([world.read(POLICY), await world.airlockJson(['grant', 'list'])]).toEqual([before, []]);
    expect((await world.airlock(['grant', 'write', 'docs', '--always'])).status).toBe(0);
  });

  test('includes `policy allow` in a policy that waits for trust, which it does not give', async () => {
    const world = await useGovernedWorld();
    world.write({ [POLICY]: `${world.read(POLICY)}disable: private-keys\n` });
    expect((await world.airlock(['policy', 'allow', 'file', '.env'])).stderr).toContain('wait for trust');
    expect((await world.airlockJson(['policy', 'trust']))[0].loosens).toEqual(
      expect.arrayContaining([
        'Agents could now read `.env`.',
        expect.stringMatching(/could now read .*pem/),
      ]),
    );
  });
});
