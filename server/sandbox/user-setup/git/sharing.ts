// Decides which of the user's git settings a command may see.
import { textHoldsCredential } from '../credentials';
import type { GitSetting } from './config-file';

/** These say how git logs in or connects, or lead to a service of the host's. None would work in a sandbox. */
const HOST_ONLY =
  /^((credential|imap|trace2|fsmonitor)\.|sendemail\.(.*\.)?smtp|https?\.(?!(.*\.)?(postbuffer|version|lowspeed\w+)$)|core\.(askpass|sshcommand|gitproxy|fsmonitor)$|remote\..*\.proxy$)/s;

/** The sections of git and of LFS, none of whose other settings is meant for a secret. */
const KNOWN_SECTIONS = new Set(
  (
    'add advice alias am apply attr author blame branch checkout clean clone color column commit committer core diff ' +
    'difftool feature fetch filter format fsck gc gpg grep help hook http i18n include includeif index init ' +
    'interactive lfs log mailmap maintenance merge mergetool notes pack pager pretty protocol pull push rebase ' +
    'receive remote remotes repack rerere revert safe sequence stash status submodule tag trailer transfer url user ' +
    'versionsort worktree'
  ).split(' '),
);
/** Under these sections the user makes up the names, as in `alias.pass`. */
const FREE_NAMES = /^(alias|pretty|pager|remotes)\./;
const SECRET_NAME = /pass|pwd|^pw$|secret|token|credential|auth(?!or)|cookie|(?<!signing)key$/;
/** Other tools store their logins in git's configuration, under names of their own. */
const MAY_BE_TOKEN = /[\w+=]{20}|(?=\w{8})\w*(\d[A-Za-z]|[A-Za-z]\d)/;

/** Settings that decide what a commit holds, and name neither a credential nor a program. */
const BASIC =
  /^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|pull\.(rebase|ff)|(commit|tag)\.gpgsign|gpg\.format|user\.signingkey)$/;

export const isHostOnly = ({ key }: GitSetting): boolean => HOST_ONLY.test(key);

export const isBasic = ({ key }: GitSetting): boolean => BASIC.test(key);

export function mayHoldCredential({ key, value }: GitSetting): boolean {
  // A value that starts with `#` would pass for a comment.
  if (textHoldsCredential(`- ${key}`) || textHoldsCredential(`- ${value ?? ''}`)) return true;
  if (value === null || /^(true|false|)$/.test(value) || FREE_NAMES.test(key)) return false;
  if (SECRET_NAME.test(key.slice(key.lastIndexOf('.') + 1))) return true;
  return !KNOWN_SECTIONS.has(key.slice(0, key.indexOf('.'))) && MAY_BE_TOKEN.test(value);
}

/** Whether git itself would do something else without this setting. */
export const changesResults = ({ key }: GitSetting): boolean =>
  /^(alias|filter|diff|merge|hook|core|trailer)\./.test(key);

/** Without its filter, git would store a file as it is and say nothing. A required one that is missing fails. */
export function replacementFor({ key }: GitSetting): GitSetting[] {
  const filter = /^filter\..*\./s.exec(key)?.[0];
  return filter && !textHoldsCredential(key) ? [{ key: `${filter}required`, value: 'true' }] : [];
}
