# shellcheck shell=sh disable=SC2086,SC2153
# Takes each step that a command will take, in an empty folder. The exit status names the first step that failed.
# PROGRAMS, SESSION, JOIN and COMMAND hold lists of words, so they are left unquoted on purpose.
for program in $PROGRAMS; do
  command -v "$program" >/dev/null || { echo "$program" >&2 && exit 10; }
done

"$BWRAP" $SESSION /bin/sh -c 'echo $$; exec sleep 20' | {
  read -r session || exit 11
  trap 'kill "$session"' EXIT
  inside() { nsenter --target "$session" $JOIN unshare --mount "$@"; }

  inside "$BWRAP" $COMMAND --ro-bind / / --dev /dev /bin/sh -c : || exit 12
  inside --pid --kill-child --mount-proc /bin/sh -c : || exit 13
  inside /bin/sh -c "$OVERLAY_SCRIPT" sh "$PWD" "$OVERLAY" || exit 14
}
