# shellcheck shell=sh
# Runs as root of a new user and mount namespace, mounts the agent's overlays, and becomes bubblewrap. Arguments: the
# confinement's folder, then bubblewrap's words. It says its process id on descriptor 3, and waits there for a line.
cd "$1" || exit 125
shift
# The agent gets the host's own /dev/null and its like, whose mode root could change even without capabilities.
[ -O /dev/null ] && mount -n -o remount,bind,ro /dev 2>/dev/null
mount -n -a -T fstab || exit 125
echo $$ >&3 && read -r _ <&3 || exit 125
exec "$@" 3>&-
