#!/usr/bin/env bash
# Takes the place of each program by which git reaches a remote. Git looks for them first in GIT_EXEC_PATH, where this
# stands under their names. Airlock's daemon serves the remotes that the user configured. For any other it answers
# with the status below, and the real program runs, with no credentials.
not_brokered=99
here=${0%/*}
name=${0##*/}

ask() { "$here/.stand-in" "$@"; }

run_real() {
  [ ! -x "$here/.real/$name" ] || exec "$here/.real/$name" "$@"
  local folder IFS=:
  set -f
  for folder in $PATH; do
    case $folder in */.airlock-transport-*) continue ;; esac
    if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then exec "$folder/$name" "$@"; fi
  done
  echo "$name: command not found" >&2
  exit 127
}

ask_or_go_on() {
  ask "$@"
  local status=$?
  [ $status = $not_brokered ] || exit $status
}

[ -n "${AIRLOCK_STAND_INS-}" ] || run_real "$@"
case $name in
  ssh)
    case ${*: -1} in "git-upload-pack '"* | "git-receive-pack '"*) ask_or_go_on ssh "$@" ;; esac
    ;;
  # A repository that the sandbox can use by itself needs nobody's help. On macOS, a closed folder still exists.
  git-upload-pack) [ $# != 1 ] || [ -r "$1" ] || ask_or_go_on path "$name" "$1" ;;
  git-receive-pack) [ $# != 1 ] || [ -w "$1" ] || ask_or_go_on path "$name" "$1" ;;
  git-remote-http*) ask_or_go_on http "${2-}" ;;
  git-lfs)
    # A store that the project's own file names is not the user's choice.
    top=$(git rev-parse --show-toplevel 2>/dev/null)
    if ! grep -qsiE '^\s*(lfs|push|lfspush)?url\s*=' "$top/.lfsconfig" &&
      url=$(git ls-remote --get-url 2>/dev/null) && ask lfs-serves "$url" </dev/null; then
      for setting in standalonetransferagent=airlock "customtransfer.airlock.path=$here/.lfs-agent" locksverify=false; do
        index=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$index=lfs.${setting%%=*}" "GIT_CONFIG_VALUE_$index=${setting#*=}"
        export GIT_CONFIG_COUNT=$((index + 1))
      done
    fi
    ;;
esac
run_real "$@"
