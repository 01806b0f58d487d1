/** How a common tool reads its arguments. Lists are separated by spaces. */
export interface Syntax {
  /** Options that take a value. */
  valued?: string;
  /** Options that take a value, but only before the subcommand. */
  global?: string;
  /** Spellings of one option, joined by `=`. The last is the one that is compared. */
  same?: string;
  /** Its options are words after one dash, not clusters of letters. */
  wordOptions?: boolean;
  hasSubcommands?: boolean;
}

const FORCE = '-f=--force';
const RECURSIVE = '-r=-R=--recursive';

const packageManager = (valued: string): Syntax => ({
  valued: `--registry --loglevel --cache --userconfig --tag --otp --access ${valued}`,
  same: `${FORCE} -g=--global`,
  hasSubcommands: true,
});
const containers: Syntax = {
  global: '-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey',
  hasSubcommands: true,
};
const compose: Syntax = {
  global: '-f --file -p --project-name --profile --env-file --project-directory',
  hasSubcommands: true,
};
const pip: Syntax = {
  valued: '--python --proxy --log --cache-dir --timeout --retries --cert',
  same: '-U=--upgrade -e=--editable -r=--requirement',
  hasSubcommands: true,
};
const grep: Syntax = {
  valued:
    '-e -f -m -A -B -C -d -D --regexp --file --max-count --after-context --before-context --context ' +
    '--include --exclude --exclude-dir --exclude-from --label --directories --devices --binary-files',
  same: `${RECURSIVE} -e=--regexp -f=--file -i=--ignore-case`,
};
const copying: Syntax = {
  valued: '-t -S --target-directory --suffix',
  same: `${RECURSIVE} ${FORCE} -t=--target-directory`,
};
const ownership: Syntax = { same: '-R=--recursive' };
const excerpt: Syntax = { valued: '-n -c -s --lines --bytes --pid --sleep-interval' };
const awk: Syntax = { valued: '-F -v -f --file --assign --field-separator', same: '-f=--file' };
const wordOptions: Syntax = { wordOptions: true };

/** The key is a program, or a program and its subcommand. */
const SYNTAX: Record<string, Syntax> = {
  git: {
    global: '-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source',
    hasSubcommands: true,
  },
  'git push': {
    valued: '-o --push-option --repo --receive-pack --exec',
    same: `${FORCE} -d=--delete -u=--set-upstream -n=--dry-run -o=--push-option`,
  },
  'git commit': {
    valued: '-m -F -C -c --message --file --author --date',
    same: '-m=--message -a=--all -n=--no-verify -F=--file',
  },
  'git add': { same: `${FORCE} -A=--all -u=--update` },
  'git branch': { same: `${FORCE} -d=--delete -m=--move` },
  'git checkout': { same: FORCE },
  'git clean': { same: `${FORCE} -n=--dry-run` },
  'git fetch': { same: `${FORCE} -p=--prune` },
  'git mv': { same: FORCE },
  'git rebase': { same: '-i=--interactive -x=--exec' },
  'git rm': { same: FORCE },
  'git switch': { same: FORCE },
  'git worktree': { valued: '-b -B --reason' },
  'git tag': { valued: '-m --message', same: `${FORCE} -d=--delete -m=--message` },
  npm: packageManager('--prefix -C -w --workspace'),
  pnpm: packageManager('--dir -C --filter -F --store-dir --reporter'),
  yarn: packageManager('--cwd'),
  bun: packageManager('--cwd --filter'),
  npx: { global: '-p --package -c --call', hasSubcommands: true },
  cargo: { valued: '-C -Z --config --color --manifest-path', hasSubcommands: true },
  go: { global: '-C', wordOptions: true, hasSubcommands: true },
  pip,
  pip3: pip,
  uv: { valued: '--directory --project --cache-dir --config-file --color', hasSubcommands: true },
  poetry: { valued: '-C --directory -P --project', hasSubcommands: true },
  docker: containers,
  podman: containers,
  'docker compose': compose,
  'docker-compose': compose,
  kubectl: {
    valued: '-n --namespace --context --kubeconfig --cluster --user -s --server --token --as',
    same: '-n=--namespace -A=--all-namespaces',
    hasSubcommands: true,
  },
  helm: { valued: '-n --namespace --kube-context --kubeconfig', hasSubcommands: true },
  aws: { valued: '--profile --region --output --endpoint-url --query', hasSubcommands: true },
  gcloud: { valued: '--project --account --configuration --format', hasSubcommands: true },
  gh: { valued: '-R --repo', same: '-R=--repo', hasSubcommands: true },
  terraform: { wordOptions: true, hasSubcommands: true },
  make: { valued: '-C -f -I --directory --file', same: '-C=--directory -f=--file', hasSubcommands: true },
  mvn: { valued: '-f -pl -P -s --file --projects --settings', wordOptions: true, hasSubcommands: true },
  curl: { valued: '-X --request', same: '-X=--request -k=--insecure -d=--data -T=--upload-file' },
  rm: { same: `${RECURSIVE} ${FORCE}` },
  cp: copying,
  mv: copying,
  chmod: ownership,
  chown: ownership,
  grep,
  egrep: grep,
  fgrep: grep,
  rg: {
    valued:
      '-e -f -g -t -T -m -A -B -C -j -M -r -E -d --regexp --file --glob --iglob --type --type-not --pre ' +
      '--max-count --after-context --before-context --context --threads --max-columns --replace ' +
      '--encoding --max-depth --sort --color --ignore-file',
    same: '-e=--regexp -f=--file',
  },
  sed: { valued: '-e -f -l --expression --file', same: '-i=--in-place -e=--expression -f=--file' },
  awk,
  gawk: awk,
  head: excerpt,
  tail: excerpt,
  sort: { valued: '-k -t -o -S -T --key --field-separator --output', same: '-o=--output' },
  uniq: { valued: '-f -s -w' },
  cut: { valued: '-d -f -b -c --delimiter --fields --bytes --characters' },
  nl: { valued: '-b -d -f -h -i -l -n -s -v -w' },
  diff: { valued: '-U -C -I -x -X -W -L --exclude --label' },
  od: { valued: '-A -j -N -t' },
  xxd: { valued: '-c -g -l -s' },
  base64: { valued: '-w' },
  touch: { valued: '-d -r -t --date --reference' },
  mkdir: { valued: '-m --mode' },
  find: wordOptions,
  java: wordOptions,
  openssl: { wordOptions: true, hasSubcommands: true },
};

export function syntaxOf(name: string): Syntax {
  return (Object.hasOwn(SYNTAX, name) && SYNTAX[name]) || {};
}

export function isListed(list: string | undefined, item: string): boolean {
  return list !== undefined && !item.includes(' ') && ` ${list} `.includes(` ${item} `);
}
