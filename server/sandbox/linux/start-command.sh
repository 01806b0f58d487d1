# shellcheck shell=sh disable=SC3045
# Runs inside the finished sandbox, and becomes the command once the daemon says so on descriptor 3.
# Arguments: the limit on threads, a number of folders to copy, those folders, then the command.

# Shells name this limit in two ways.
ulimit -u "$1" 2>/dev/null || ulimit -p "$1" 2>/dev/null
airlock_folders=$2
shift 2

# An overlay cannot rename a folder of a lower layer. `mv` falls back to copying, after which it can.
# The user's PATH comes last, for systems such as NixOS that keep no programs in /bin.
while [ "$airlock_folders" -gt 0 ]; do
  # A hidden folder is not there.
  [ ! -d "$1" ] || (PATH=/usr/bin:/bin:$PATH && mv -T -- "$1" "$1.airlock" && mv -T -- "$1.airlock" "$1") || exit
  airlock_folders=$((airlock_folders - 1))
  shift
done

echo ready >&3 && read -r _ <&3 && exec "$@" 3>&-
