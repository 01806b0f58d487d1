# shellcheck shell=sh
# Holds a session's namespaces open until its input ends. Arguments: the sandbox's folder, and its level.
cd "$1" || exit
if [ "$2" = staged ]; then mknod whiteout c 0 0 || exit; fi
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
