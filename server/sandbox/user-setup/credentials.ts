// Some files and variables are shown to commands although no rule of the policy names them: /etc, toolchains and
// well-known settings. These tests keep credentials out of those. They err towards withholding, because a withheld
// setting can be opened with a rule, and a credential that was shown cannot be taken back.

import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { ifReachable, tryLstat } from '../files';

/** A larger file is not read, and so counts as holding a credential. */
const READ_BYTES = 1 << 20;

const CREDENTIAL_FILE_NAME = new RegExp(
  [
    /^\.(env(\..*)?|netrc|pgpass|pypirc|git-credentials|htpasswd|ssh|gnupg|aws|azure|kube|docker)$/,
    /^(g?shadow-?|opasswd|htpasswd|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|ssh_host_\w+_key)$/,
    /^\.?(credentials?|secrets?|tokens?|auth)\.(toml|json|ya?ml|ini|conf|txt|xml|db)$/,
    /[.-](secrets?|token|password|passwd|key|p12|pfx|jks|keystore|keytab|ppk|kdbx)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);
/** Libraries use these names for folders of code, so they count only for files. */
const BARE_CREDENTIAL_FILE_NAME = /^\.?(credentials?|secrets?|tokens?|password)$/i;

/** The settings files that toolchains keep beside their programs, and into which users put logins. */
const SETTINGS_FILE_NAME =
  /^(\.?(npm|yarn|conda|mamba|gem)rc(\.yml)?|(pip|ccache)\.(conf|ini)|(settings|toolchains)(-security)?\.xml|gradle\.properties|(config|uv|bunfig)\.toml|(go\.)?env|nuget\.config)$|\.pem$/i;

const SECRET_WORD =
  '(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|_auth|psk|(?:api|access|secret|private|preshared|licen[sc]e|auth|account)[_-]?key|key-data)';
/** Tokens that well-known services issue. */
const TOKEN =
  /\b((gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(ant|proj)-)[\w-]{20}|(npm_[A-Za-z\d]{36}|AKIA[A-Z\d]{16}|AIza[\w-]{35})\b)/;
const CREDENTIAL_SHAPES = [/PRIVATE KEY( BLOCK)?-----/, TOKEN];
/** Code speaks of passwords and keys without holding any, so in a script only an unmistakable one counts. */
const CREDENTIALS_IN_CODE = [
  /PRIVATE KEY( BLOCK)?-----\s+[A-Za-z\d+/]{40}/,
  TOKEN,
  // A variable such as DB_PASSWORD that is set to a word, and a URL with a password that is no example's.
  /^[ \t]*(export +)?[A-Z_]*(PASSWORD|PASSWD|SECRET|TOKEN|(API|ACCESS|SECRET)_?KEY) ?= ?["']?(?!true|false)[\w+!@#-][\w+/=.!@#-]{4,}["']?(\s|$)/m,
  /^[^#\n]{0,200}:\/\/[\w.-]+:(?!pass|pwd)[\w+=.!-]{4,}@/im,
];
/** A larger program is not somebody's own script. */
const SCRIPT_BYTES = 64 << 10;
const CREDENTIAL_SETTINGS = [
  // A URL with a password, or with a user name that is long enough to be a token.
  /:\/\/([^\s/:@]*:[^\s/@]+|[^\s/:@]{16,})@/,
  /\b(authorization\s*[:=]|bearer\s+[\w.-]{8})|\/t\/[\w-]{12}/i,
  // A value that starts with `$`, `%` or `/` refers to a variable or a file, and is not the secret itself.
  new RegExp(
    `${SECRET_WORD}["']?[ \\t]*[=:>][ \\t]*["']?(?!(true|false|yes|no|none|null)\\b)[^\\s"'$%/<{=]`,
    'i',
  ),
  new RegExp(`^[ \\t]*(\\w*${SECRET_WORD}|bindpw)[ \\t]+[^\\s/$]\\S*[ \\t]*$`, 'im'),
  new RegExp(`--\\w*${SECRET_WORD}[ \\t]+[^\\s$-]`, 'i'),
];

/** Stock settings files are full of examples in comments, such as `# password = secret`. */
function withoutComments(text: string): string {
  return text.replace(/<!--[^]*?(-->|$)/g, '').replace(/^[ \t]*(#|;|\/\/ ).*$/gm, '');
}

/** Whether a settings file or the value of a variable may hold a credential. */
export function textHoldsCredential(text: string): boolean {
  if (CREDENTIAL_SHAPES.some((shape) => shape.test(text))) return true;
  const settings = withoutComments(text);
  return CREDENTIAL_SETTINGS.some((setting) => setting.test(settings));
}

/** Whether a regular file may hold a credential. One that is not text, or cannot be read, may. */
export function fileHoldsCredential(path: string): boolean {
  const stats = tryLstat(path);
  if (!stats?.isFile()) return false;
  const text = stats.size <= READ_BYTES ? ifReachable(() => readFileSync(path, 'latin1')) : undefined;
  return text === undefined || text.includes('\0') || textHoldsCredential(text);
}

export function hasCredentialName(path: string, isFolder: boolean): boolean {
  const name = basename(path);
  return CREDENTIAL_FILE_NAME.test(name) || (!isFolder && BARE_CREDENTIAL_FILE_NAME.test(name));
}

export function isToolSettingsFile(path: string): boolean {
  return SETTINGS_FILE_NAME.test(basename(path));
}

/** For a toolchain or a cache, which has too many files to read: only its settings files are judged by content. */
export function isCredentialOfTool(path: string, isFolder: boolean): boolean {
  return hasCredentialName(path, isFolder) || (isToolSettingsFile(path) && fileHoldsCredential(path));
}

/** For a file directly in a folder of programs, where people keep their own scripts and the settings of those. */
export function isCredentialAmongPrograms(path: string): boolean {
  const stats = tryLstat(path);
  if (!stats?.isFile() || stats.size > SCRIPT_BYTES) return false;
  const text = ifReachable(() => readFileSync(path, 'latin1')) ?? '';
  if (text.includes('\0')) return false;
  const isCode = (stats.mode & 0o111) !== 0 || /\.(py|rb|pl|[cm]?js|ps1|bat|cmd)$/i.test(path);
  return isCode ? CREDENTIALS_IN_CODE.some((shape) => shape.test(text)) : textHoldsCredential(text);
}
