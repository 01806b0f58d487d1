#!/bin/sh
# Runs as process 1 of new mount, network and process namespaces, and makes them look like a developer's machine.
# Usage: boot.sh DISK USER GROUP NODE [SOURCE PLACE]...
set -eu
disk=$1 user=$2 group=$3 node=$4
shift 4
PATH=/usr/sbin:/usr/bin:/sbin:/bin

ip link set lo up
# This holds for the new network namespace alone. It lets the servers have their usual ports.
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start

# Everything is gathered on the disk first, since the sources may lie in the folders that are about to be covered.
while [ $# -gt 0 ]; do
  mount --bind -o ro "$1" "$disk$2"
  shift 2
done
cd "$disk"
for file in etc/*; do
  if [ -f "/$file" ]; then mount --bind "$file" "/$file"; fi
done
mount --bind etc/authorities /etc/ssl/certs/ca-certificates.crt
mount -t tmpfs -o "uid=$user,gid=$group,mode=755" tmpfs /run
for folder in usr/local home opt srv tmp; do
  mount --no-mtab --no-canonicalize --rbind "$folder" "/$folder"
done
cd /

if [ "$(id -u)" = 0 ]; then set -- --reuid="$user" --regid="$group" --clear-groups; fi
# The shell stays, to reap orphans. When it ends, so does every process of the machine.
setpriv "$@" --ambient-caps=-all --inh-caps=-all "$node" /opt/twin/runner.mjs
