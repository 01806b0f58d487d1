#!/usr/bin/env bash
# Stands first on a command's PATH under the name of a program that a `host` rule names.
stand_in=@STAND_IN@
name=${0##*/}
"$stand_in" ask "$name" "$@"
case $? in
  0) exec "$stand_in" run "$name" "$@" ;;
  1) ;;
  *) exit 125 ;;
esac
# No rule gives these arguments the host, so the real program runs here.
rest=:$PATH:
rest=${rest//":${0%/*}:"/:}
rest=${rest#:}
[ "${rest%:}" != "$PATH" ] || { echo "Airlock: run $name by its name alone." >&2 && exit 127; }
PATH=${rest%:} exec "$name" "$@"
