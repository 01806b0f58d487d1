#!/busybox sh
# shellcheck shell=sh
# The machine's first process. It mounts the disk, runs /work.sh as an ordinary user, and switches the machine off.
/busybox mkdir -p /bin /dev /proc /disk
/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
depmod
for module in virtio_pci virtio_blk crc32c_generic ext4 overlay; do modprobe "$module"; done
ip link set lo up
mount -t ext4 /dev/vda /disk
for folder in dev proc; do mount --move "/$folder" "/disk/$folder"; done
mount -t sysfs sys /disk/sys
mkdir /disk/dev/pts
mount -t devpts pts /disk/dev/pts
ln -s /proc/self/fd /disk/dev/fd
chown 1000:1000 /disk/home/dev
chmod 1777 /disk/tmp
cp /busybox /disk/usr/lib/busybox

# The kernel gives no user namespace to a process that has merely changed its root, so the disk becomes the real one.
exec switch_root /disk /bin/sh -c '
  setpriv --reuid 1000 --regid 1000 --clear-groups env -i HOME=/home/dev PATH=/usr/bin bash /work.sh </dev/null 2>&1 |
    cat >/dev/ttyS1
  /usr/lib/busybox reboot -f'
