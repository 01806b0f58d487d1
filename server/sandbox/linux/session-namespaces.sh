# shellcheck shell=sh
# Holds a session's namespaces open until its input ends. $1 is the sandbox's folder.
cd "$1" || exit
if [ -e caches.fstab ]; then
  mknod whiteout c 0 0 || exit
  # A cache that cannot be mounted is an empty one.
  [ -s caches.fstab ] && mount -n -a -T caches.fstab 2>/dev/null
fi
# Commands get the host's own /dev/null and its like, whose mode root could change even without capabilities.
[ -O /dev/null ] && mount -n -o remount,bind,ro /dev 2>/dev/null
echo $$

# Node's pipes are sockets, on which /dev/stdout cannot be opened. So each request gets three real ones,
# as descriptors 3, 4 and 5 of a process that waits until the daemon has opened them.
exec 9<&0
while read -r _; do
  : | {
    exec 3<&0
    : | {
      exec 4<&0
      : | {
        exec 5<&0
        read -r pid _ </proc/self/stat
        echo "$pid"
        read -r _ <&9
      }
    }
  }
done
