import { parseArguments } from './arguments';
import type { Setting } from './bash';
import type { Word } from './command';
import { isHarmlessGitSetting } from './git-settings';

/** Variables that choose a program, load code into one, or name a file that can. */
const ALTERING = new RegExp(
  `^(${[
    'PATH|CDPATH|HOME|XDG_CONFIG_\\w+|SHELL|ENV|BASH\\w*|SHELLOPTS|PS4|PROMPT_COMMAND|ZDOTDIR|EXECIGNORE',
    'LD_\\w+|DYLD_\\w+|GCONV_PATH|\\w*PAGER|\\w*EDITOR|VISUAL|BROWSER|LESS\\w*|\\w*ASKPASS|RSYNC_RSH',
    'GIT_(?!AUTHOR_|COMMITTER_|TERMINAL_PROMPT$|OPTIONAL_LOCKS$)\\w+|GH_(HOST|CONFIG_DIR)|RIPGREP_CONFIG_PATH',
    'NODE_(OPTIONS|PATH)|(npm_config|NPM_CONFIG|YARN)_\\w+|PYTHON(PATH|HOME|STARTUP|USERBASE|BREAKPOINT)',
    'PYTEST_(ADDOPTS|PLUGINS)|PERL5?(OPT|LIB|DB)|RUBY(OPT|LIB)|\\w*JAVA_(\\w+_)?OPTIONS|JAVA_HOME|CLASSPATH',
    'CC|CXX|MAKE(FLAGS|FILES)|RUSTC\\w*|RUSTFLAGS|CARGO_(HOME|BUILD_\\w+|TARGET_\\w+_(RUNNER|LINKER))',
    'GOFLAGS|TAR_OPTIONS|DOCKER_(HOST|CONFIG)|KUBECONFIG',
  ].join('|')})$`,
);

/** Returns whether a setting only switches a pager or an editor off, in one of the usual ways. */
function switchesOff(name: string, value: string | null): boolean {
  return /(pager|editor)$/i.test(name) && value !== null && /^(cat|true|:|)$/.test(value);
}

export function altersPrograms({ name, value }: Setting): boolean {
  return ALTERING.test(name) && !switchesOff(name, value);
}

/** Returns the variable that a word such as `A=1` or `A` names. */
export function settingIn({ text, known }: Word): Setting {
  const [, name = '', value = null] = /^(\w*)(?:=(.*))?/s.exec(text) ?? [];
  return { name, value: known ? value : null };
}

/** Returns whether git's own options could make it run another program. */
export function altersGit(args: Word[]): boolean {
  const { options, operands } = parseArguments('git', args);
  const subcommand = operands[0] ? args.indexOf(operands[0]) : args.length;
  return (
    options.length > 0 &&
    parseArguments('git', args.slice(0, subcommand)).options.some(({ name, value }) => {
      if (name !== '-c') return name === '--config-env' || name === '--exec-path';
      const [, key = '', setting = ''] = /^([^=]*)=?(.*)$/s.exec(value?.text ?? '') ?? [];
      return !value?.known || !(isHarmlessGitSetting(key, setting) || switchesOff(key, setting));
    })
  );
}
