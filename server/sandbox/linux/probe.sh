# Takes each step that a command will take, in an empty folder. The exit status names the first that failed.
# The variables that hold lists of arguments are split on purpose.
for program in nsenter unshare mount; do command -v "$program" >/dev/null || exit 10; done

"$BWRAP" $SESSION /bin/sh -c 'echo $$; exec sleep 20' | {
  read -r session || exit 11
  trap 'kill "$session"' EXIT
  inside() { nsenter --target "$session" $JOIN unshare --mount "$@"; }

  inside "$BWRAP" $COMMAND --ro-bind / / --proc /proc --dev /dev true || {
    inside "$BWRAP" $COMMAND --ro-bind / / true && exit 13
    exit 12
  }
  inside /bin/sh -c '
    cd "$1" && mkdir lower upper work view && mknod lower/hidden c 0 0 &&
      mount -n -t overlay -o "$OVERLAY,lowerdir=lower,upperdir=upper,workdir=work" overlay view &&
      : >view/written' sh "$PWD" || exit 14
}
