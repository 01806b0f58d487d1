import type { Command } from './sandbox';

/** Variables that say who and where the user is, or where a toolchain lives. None holds a credential. */
const BASIC = new Set(
  [
    'PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE',
    'TERM COLORTERM NO_COLOR FORCE_COLOR CLICOLOR CI EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER',
    'GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL',
    'VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME BUN_INSTALL',
    'CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH JAVA_HOME DOTNET_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR',
    'SDKROOT DEVELOPER_DIR',
    // Few programs start on Windows without these.
    'SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMDATA',
    'PROGRAMFILES PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS',
  ].flatMap((line) => line.split(' ')),
);
const LOCALE = /^LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME)$/;

/** The variables that a command gets: the safe basic set, those that the plan names, and Airlock's own. */
export function commandEnvironment(command: Command): Record<string, string> {
  const fold = (name: string): string => (process.platform === 'win32' ? name.toUpperCase() : name);
  const named = new Set(command.plan.env.map(fold));
  const passed = Object.entries(command.env).filter(
    ([name]) => BASIC.has(fold(name)) || LOCALE.test(name) || named.has(fold(name)),
  );
  return { ...Object.fromEntries(passed), ...command.setEnv };
}
