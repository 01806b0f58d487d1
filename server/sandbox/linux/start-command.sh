# shellcheck shell=sh disable=SC3045
# Process 1 of a command: when it exits, the kernel ends all the others. Descriptor 3 leads to the daemon.
# Its arguments: the process limit, a number of folders to copy, those folders, then the command.
ulimit -u "$1" 2>/dev/null || ulimit -p "$1" 2>/dev/null
folders=$2
shift 2

# An overlay cannot rename a folder of a lower layer. `mv` falls back to copying, after which it can.
while [ "$folders" -gt 0 ]; do
  command -p mv -T -- "$1" "$1.airlock" && command -p mv -T -- "$1.airlock" "$1" || exit
  folders=$((folders - 1))
  shift
done
unset folders

# The shell's own remarks, such as "Terminated", are not the command's output.
exec 8>&2 2>/dev/null
trap : INT
(echo ready >&3 && read -r _ <&3 && exec "$@" 2>&8 3>&- 8>&-)
status=$?

# Helpers often end just after their command.
for _ in 1 2 3 4 5 6 7 8 9 10; do
  kill -0 -1 || exit "$status"
  command -p sleep 0.02
done

exec </dev/null >/dev/null 8>&-
echo "$status" >&3
while kill -0 -1; do command -p sleep 1; done
