// The programs, subcommands and options that policies often name. A word that is absent here is no mistake: only a slip for
// one of these is. So a list also holds the real words that are spelled much like its others.
import { meantBy } from '../spelling';

const PROGRAMS = `
  ansible ansible-playbook aws bash bundle bundler cargo chmod chown composer curl docker docker-compose dockerd dotnet
  gcloud gh git gradle gradlew helm heroku kubectl make mongo mongod mongosh mysql mysqld node npm npx pip pnpm podman
  poetry psql pulumi pytest python pythonw redis-cli rm rsync scp shutdown ssh sudo systemctl terraform vercel wget yarn`;

const PACKAGES = `
  add audit deprecate exec init install link login logout outdated publish remove run start test token uninstall
  unlink unpublish update upgrade version`;

const SUBCOMMANDS: Record<string, string> = {
  git: `add branch checkout cherry-pick clean clone commit config diff fetch filter-branch merge pull push rebase remote
    reset restore revert stash status submodule switch tag worktree`,
  npm: `${PACKAGES} star stars`,
  pnpm: PACKAGES,
  cargo: 'build check clean clippy install login publish test uninstall update yank',
  docker:
    'build buildx builder compose container exec image images login network pull push run system volume',
  kubectl: 'apply create delete describe drain edit exec patch replace rollout scale',
  terraform: 'apply destroy import init plan state taint untaint workspace',
  helm: 'delete install rollback uninstall upgrade',
};

const OPTIONS = `
  --amend --delete --force --force-with-lease --global --hard --mirror --no-verify --privileged --prune
  --recursive --forced --deleted`;

const wordsOf = (list: string): string[] => list.trim().split(/\s+/);
const KNOWN_PROGRAMS = wordsOf(PROGRAMS);
const KNOWN_OPTIONS = wordsOf(OPTIONS);
const KNOWN_SUBCOMMANDS = new Map(Object.entries(SUBCOMMANDS).map(([name, list]) => [name, wordsOf(list)]));

/** Returns the command pattern that was probably meant, if a leading word or an option of this one looks mistyped. */
export function respelledCommand(text: string): string | undefined {
  const [, typed = '', space = '', subcommand = '', rest = ''] = /^(\S+)(\s*)(\S*)(.*)$/s.exec(text) ?? [];
  const slipAmong = (word: string, known: string[] = []): string =>
    (/^[\w-]+$/.test(word) && meantBy(word, known)) || word;
  const program = slipAmong(typed, KNOWN_PROGRAMS);
  const options = KNOWN_SUBCOMMANDS.has(program)
    ? rest.replace(/(?<=\s)--\S+/g, (option) => slipAmong(option, KNOWN_OPTIONS))
    : rest;
  const meant = program + space + slipAmong(subcommand, KNOWN_SUBCOMMANDS.get(program)) + options;
  return meant === text ? undefined : meant;
}
