# shellcheck shell=bash disable=SC3001
# Starts `script`, which makes a terminal. Arguments: the flavour of `script` (linux or bsd), the shell text to run
# on the terminal, then NAME=VALUE pairs for that text. Only the bsd branch needs Bash.
airlock_flavour=$1
airlock_inside=$2
shift 2
# `script` starts $SHELL, which may be any shell, or none that exists in a sandbox.
export "${@?}" AIRLOCK_SHELL="${SHELL-}" SHELL=/bin/sh
[ "$airlock_flavour" = linux ] && exec script -qefc "$airlock_inside" /dev/null
# BSD's `script` refuses a socket as its input, and Node's pipes are sockets. A POSIX shell never reads this far.
exec script -q /dev/null /bin/sh -c "$airlock_inside" < <(exec cat 2>/dev/null)
