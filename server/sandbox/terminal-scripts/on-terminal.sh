# shellcheck shell=sh
# Runs on the new terminal, and becomes the command. Its arguments come in variables, because `script` passes none.
SHELL=$AIRLOCK_SHELL
[ -n "$SHELL" ] || unset SHELL
stty cols "$AIRLOCK_COLUMNS" rows "$AIRLOCK_ROWS"

# Requests are served from beside the command, because only here can the terminal be named.
serve_requests() {
  trap '' INT QUIT TERM USR1 USR2 TSTP TTIN TTOU
  while read -r request first second; do
    case $request in
      resize) stty cols "$first" rows "$second" </dev/tty ;;
      signal) kill -s "$first" 0 ;;
    esac
  done
}
# The subshell ends at once, so that the command has no child that it did not start.
(serve_requests <&"$AIRLOCK_CONTROL" >/dev/null 2>&1 &)

# The command's quoted words come in numbered pieces, because one variable may be too short for them.
airlock_words=
airlock_piece=0
while [ "$airlock_piece" -lt "$AIRLOCK_PIECES" ]; do
  eval "airlock_words=\$airlock_words\$AIRLOCK_WORDS_$airlock_piece"
  unset "AIRLOCK_WORDS_$airlock_piece"
  airlock_piece=$((airlock_piece + 1))
done
set -- "exec $airlock_words $AIRLOCK_CONTROL<&-"
unset AIRLOCK_SHELL AIRLOCK_COLUMNS AIRLOCK_ROWS AIRLOCK_CONTROL AIRLOCK_PIECES
eval "$1"
