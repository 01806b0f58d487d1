# shellcheck shell=bash
# Process 1 of a session's process namespace. It mounts the namespace's /proc on the folder $1, and then waits until
# its input ends, whereupon the kernel ends every other process in the namespace.
mount -n -t proc -o nosuid,nodev,noexec proc "$1" || exit
# Where process 1 ignores this signal, the kernel itself clears away the orphans that end.
trap '' CHLD
echo ready
# cat handles no signal, and a process 1 receives from its own namespace only the signals that it handles.
exec cat >/dev/null
