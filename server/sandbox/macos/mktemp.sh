#!/bin/sh
# Apple's mktemp prefers the user's own temporary folder to TMPDIR, and that folder is closed to commands. Where it
# would choose the folder, this names a template in TMPDIR instead.
real=/usr/bin/mktemp
flags=
prefix=
for word; do
  case $word in
    --directory) word=-d ;;
    --quiet) word=-q ;;
    --dry-run) word=-u ;;
  esac
  set -- "$@" "$word"
  shift
done
while getopts :dqut: option; do
  case $option in
    [dqu]) flags="$flags -$option" ;;
    t) prefix=$OPTARG ;;
    *) exec "$real" "$@" ;;
  esac
done
shift $((OPTIND - 1))
if [ -n "$prefix" ] || [ $# -eq 0 ]; then set -- "${TMPDIR%/}/${prefix:-tmp}.XXXXXXXXXX" "$@"; fi
# shellcheck disable=SC2086 # The flags are separate words.
exec "$real" $flags -- "$@"
