# shellcheck shell=bash disable=SC2154,SC2294 # guard.ts sets the variables, and this function stands in for eval.
# Claude Code's shell reads this before each command, and then hands the command to `eval`: in its final form,
# after every hook. Anything but Airlock's wrapper is shown to the daemon first. It runs in Bash and in zsh.
[ -z "${BASH_VERSION:-}" ] || set +o posix
eval() {
  airlock_ticket=
  case $* in "$airlock_head"*"$airlock_tail")
    airlock_ticket=$*
    airlock_ticket=${airlock_ticket#"$airlock_head"}
    airlock_ticket=${airlock_ticket%"$airlock_tail"}
    ;;
  esac
  case $airlock_ticket in '' | *[!0-9a-f]*) ;; *)
    builtin eval "$@"
    return
    ;;
  esac
  # Claude Code silences the steps of its own that come before a command.
  if [ /dev/fd/2 -ef /dev/null ]; then
    builtin eval "$@"
    return
  fi
  airlock_status=0
  { airlock_cwd=$("$airlock_launcher" run --from-shell "$airlock_conversation" -- "$airlock_transcript" \
    "${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}" "$*" 3>&1 >&4 4>&-) || airlock_status=$?; } 4>&1
  case $airlock_cwd in
    setup) builtin eval "$@" ;;
    own)
      unset -f eval
      builtin eval "set --; $*"
      ;;
    *)
      cd -- "${airlock_cwd:-.}" 2>/dev/null || :
      return "$airlock_status"
      ;;
  esac
}
