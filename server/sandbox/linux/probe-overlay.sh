# shellcheck shell=sh
# Makes a whiteout, mounts an overlay with the options $2 in the empty folder $1, and writes to it.
cd "$1" &&
  mkdir lower upper work view &&
  mknod lower/hidden c 0 0 &&
  mount -n -t overlay -o "$2,lowerdir=lower,upperdir=upper,workdir=work" overlay view &&
  : >view/written
