# shellcheck shell=bash
# Becomes a command that runs without a sandbox. Arguments: the largest file that it may write, in KiB; the file in
# which to note its process group, where it has a terminal, or else an empty word; then the command.
ulimit -c 0 -f "$1" 2>/dev/null
if [ -n "$2" ]; then
  echo $$ >"$2"
  exec -- "${@:3}"
  exit
fi

# A socket as its input would make Bash read ~/.bashrc, so the input is relayed through a pipe.
# The relay is left without a parent, so that nothing waits for it.
exec -- "${@:3}" < <(
  trap '' HUP INT QUIT TERM USR1 USR2
  exec 3<&0
  command -p cat <&3 2>/dev/null &
)
