// A command gets a variable of the caller's only if it cannot hold a secret: it is a well-known setting with no
// credential in its value, or its value is a flag, a small number or a path that exists. The policy's `sandbox.env`
// passes others by name.

import { statSync } from 'node:fs';
import { delimiter, isAbsolute } from 'node:path';
import type { Command } from './sandbox';
import { TOOL_FOLDER_VARIABLES } from './user-setup/caches';
import { textHoldsCredential } from './user-setup/credentials';
import { INSTALLATION_VARIABLES } from './user-setup/toolchain-layouts';
import { isVariableName } from '../support/text';

type Variables = Record<string, string>;

const namesIn = (...lines: string[]): Set<string> => new Set(lines.flatMap((line) => line.split(' ')));

/** Variables that say who and where the user is, or where a toolchain lives. They pass whatever their value. */
const BASIC = namesIn(
  'PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE',
  'LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME',
  'TERM COLORTERM NO_COLOR FORCE_COLOR CLICOLOR CI EDITOR VISUAL PAGER GIT_EDITOR GIT_PAGER',
  'GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL',
  'PYENV_VERSION NVM_DIR NVM_BIN RUSTUP_HOME RUSTUP_TOOLCHAIN DOTNET_ROOT SDKROOT DEVELOPER_DIR',
  ...INSTALLATION_VARIABLES,
  ...TOOL_FOLDER_VARIABLES,
  // Few programs start on Windows without these.
  'SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMDATA',
  'PROGRAMFILES PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS OS HOMEDRIVE HOMEPATH MSYSTEM',
  'PSMODULEPATH PSEXECUTIONPOLICYPREFERENCE',
);

/** Settings of compilers, runtimes and test runners. Their values are free text, so each is checked for a credential. */
const SETTINGS = namesIn(
  'CC CXX CPP AR AS LD NM RANLIB STRIP FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS FFLAGS MAKEFLAGS SOURCE_DATE_EPOCH',
  'CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH MANPATH',
  'NODE_ENV NODE_OPTIONS NODE_PATH BABEL_ENV BROWSERSLIST DEBUG LOG_LEVEL APP_ENV RAILS_ENV RACK_ENV MIX_ENV',
  'PYTEST_ADDOPTS DJANGO_SETTINGS_MODULE FLASK_APP FLASK_ENV CONDA_DEFAULT_ENV UV_PYTHON UV_LINK_MODE UV_PROJECT_ENVIRONMENT',
  'RUSTFLAGS RUSTDOCFLAGS RUSTC_WRAPPER RUST_LOG RUST_BACKTRACE CARGO_TARGET_DIR CARGO_TERM_COLOR',
  'GOFLAGS GOOS GOARCH GOAMD64 GOBIN GOTOOLCHAIN GOEXPERIMENT GODEBUG GOWORK GOPRIVATE GONOPROXY GONOSUMDB GO111MODULE',
  'JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS CLASSPATH MAVEN_OPTS MAVEN_ARGS GRADLE_OPTS SBT_OPTS',
  'RUBYOPT RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLE_PATH PERL5LIB MISE_ENV MISE_DATA_DIR NIX_PATH NIX_PROFILES',
);
const SETTING_FAMILIES =
  /^(PYTHON[A-Z]+|(CMAKE|CGO|CCACHE|CARGO_(BUILD|PROFILE|TARGET)|NIX_(CC|CFLAGS|LDFLAGS|BINTOOLS|HARDENING))(_\w+)?|((ASDF|MISE)_\w+|[A-Z]+ENV)_VERSION)$/;

/** Variables that describe the caller's own shell, or that the sandbox sets itself. Nobody misses them. */
const REPLACED = /^(_|PWD|OLDPWD|SHLVL|TMPDIR|TMP|TEMP|AIRLOCK_\w+|ELECTRON_RUN_AS_NODE)$/;
/**
 * Whatever their values, these pass only by name. They would make a shell or git do something else than the command
 * that the gate judged, or send tools to the host's services and settings in place of the session's own.
 */
const ONLY_BY_NAME =
  /^(BASH\w*|ENV|SHELLOPTS|CDPATH|GLOBIGNORE|IFS|POSIXLY_CORRECT|LD_(PRELOAD|AUDIT)|DYLD_\w+|GIT_(?!LFS_|TRACE|TERMINAL_)\w+|XDG_(CONFIG_HOME|STATE_HOME|RUNTIME_DIR)|XAUTHORITY|\w*ASKPASS\w*)$/;

/** Under such a name even a small number may be a secret. The path of a file that holds one is not. */
const SECRET_NAME = /PASS|PWD|SECRET|TOKEN|CREDENTIAL|AUTH(?!OR)|(^|_)(PIN|OTP|CVV|SALT|PW)(_|$)|KEY(S?$|_)/i;
const FLAG =
  /^(|true|false|yes|no|on|off|always|never|auto|none|dev|development|test|testing|staging|prod|production|local|localhost|trace|debug|info|warn|warning|error|release)$/i;
const SMALL_NUMBER_OR_VERSION = /^(-?\d{1,5}|v?\d{1,3}(\.\d{1,3}){1,3})$/;

function isExistingPath(path: string): boolean {
  try {
    const stats = isAbsolute(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
    return stats !== undefined && (stats.isFile() || stats.isDirectory());
  } catch {
    return false;
  }
}

export function cannotBeSecret(name: string, value: string): boolean {
  if (BASIC.has(name)) return true;
  if (REPLACED.test(name) || ONLY_BY_NAME.test(name)) return false;
  if (!SECRET_NAME.test(name)) {
    if (FLAG.test(value) || SMALL_NUMBER_OR_VERSION.test(value)) return true;
    if (SETTINGS.has(name) || SETTING_FAMILIES.test(name)) return !textHoldsCredential(value);
  }
  return value.split(delimiter).every(isExistingPath);
}

/** Whether `init` may offer to pass a variable by name. A long run of letters and digits may be a key. */
export function looksLikeSetting(name: string, value: string): boolean {
  if (!isVariableName(name) || [SECRET_NAME, ONLY_BY_NAME, REPLACED].some((names) => names.test(name)))
    return false;
  return !textHoldsCredential(value) && !/[A-Za-z\d]{16}|[\da-f-]{32}/.test(value);
}

/** Where both the user and Airlock set one of these lists of options, a command gets both. */
const OPTION_LISTS = ['GRADLE_OPTS', 'MAVEN_OPTS', 'JAVA_TOOL_OPTIONS'];

/** Lays sets of variables over one another, the last on top. */
export function mergeVariables(...layers: Variables[]): Variables {
  const merged: Variables = Object.fromEntries(layers.flatMap((layer) => Object.entries(layer)));
  for (const name of OPTION_LISTS)
    if (name in merged) merged[name] = layers.flatMap((layer) => layer[name] || []).join(' ');
  return merged;
}

/** Sorts the caller's variables into those that a command gets, and the names of those that it would miss. */
export function sortVariables(command: Command): { passed: Variables; withheld: string[] } {
  const { plan, setEnv } = command;
  const env = { ...command.env, ...command.agentEnv };
  const fold = (name: string): string => (process.platform === 'win32' ? name.toUpperCase() : name);
  const named = new Set(plan.env.map(fold));
  const secrets = new Set(plan.secretVariables.map(fold));
  const passed = Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) =>
        named.has(fold(name)) || (!secrets.has(fold(name)) && cannotBeSecret(fold(name), value)),
    ),
  );
  const isGiven = (name: string): boolean =>
    Object.hasOwn(passed, name) || (Object.hasOwn(setEnv, name) && !OPTION_LISTS.includes(name));
  return { passed, withheld: Object.keys(env).filter((name) => !isGiven(name) && !REPLACED.test(name)) };
}

/** The variables that a command gets: those of the caller's that may pass, and Airlock's own over them. */
export function commandEnvironment(command: Command): Variables {
  return mergeVariables(sortVariables(command).passed, command.setEnv);
}
