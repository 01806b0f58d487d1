# shellcheck shell=sh
# For each line of input, remounts the overlays that are its arguments, and prints a line. An overlay remembers what it
# has found in its layers, and a remount makes it forget all that no process has open.
while read -r _; do
  for view in "$@"; do
    mount -n -i -o remount --options-mode=ignore --options-source=disable overlay "$view" || exit
  done
  echo
done
