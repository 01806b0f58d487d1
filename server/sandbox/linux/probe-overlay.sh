# shellcheck shell=sh
# Makes a whiteout, mounts an overlay with the options $2 in the empty folder $1, and writes to it. As for a command,
# the mount comes from a table.
cd "$1" &&
  mkdir lower upper work view &&
  mknod lower/hidden c 0 0 &&
  echo "overlay view overlay $2,lowerdir=lower,upperdir=upper,workdir=work" >fstab &&
  mount -n -a -T fstab &&
  : >view/written && [ -e upper/written ]
