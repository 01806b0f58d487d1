# shellcheck shell=sh disable=SC2016,SC2154 # The backticks are text, and launchers.ts sets the variables.
# One hook exchange: airlock-hook AGENT [EVENT [--confirm]]. Agents take most failures for a yes, so each one exits 2.
# An empty script exits 0, so with --confirm a whole answer ends in the status $confirmed, which a hook line requires.
answered=0
[ "${3:-}" = --confirm ] && answered=$confirmed

# The second argument finds the cause in the troubleshooting page.
deny() {
  echo "Airlock denied this call: $1" >&2
  [ -z "${2:-}" ] || echo "For help: airlock troubleshoot $2" >&2
  exit 2
}

# curl reads the message only once it is connected, so Node can still read it where no daemon runs.
# Any user can read a program's arguments, so the session token is not among them.
by_curl() {
  "$curl" -q --silent --fail --noproxy '*' --unix-socket daemon.sock --speed-limit 1 --speed-time "$hung_after" \
    --request POST --header Expect: --upload-file - --config /dev/fd/3 "http://airlock$1?" 3<<END
header = "Airlock-Process: $$"
header = "Airlock-Ticket: ${AIRLOCK_SESSION:-}"
header = "Airlock-Product: $product"
END
}

# Only a plain word can stand in a header.
case ${AIRLOCK_SESSION:-} in *[!0-9a-f]*) curl= ;; esac
case ${AI_AGENT:-} in *[!0-9a-z_]*) product= ;; *) product=${AI_AGENT:-} ;; esac
# curl starts in a fraction of Node's time.
if [ -x "$curl" ] && cd "$run" 2>/dev/null; then
  by_curl "/hook/$1/${2:-}"
  case $? in
    0) exit "$answered" ;;
    7) ;;
    28) deny 'its daemon hangs. Run `airlock daemon stop`.' 'daemon hangs' ;;
    *) deny 'its daemon stopped before it answered. Try again, or run `airlock doctor`.' 'daemon stopped' ;;
  esac
fi

# This starts the daemon where none runs.
"$airlock" hook "$1" "${2:-}" --confirm
[ $? = "$confirmed" ] && exit "$answered"
deny 'its hook failed. Run `airlock doctor`, or open the project in VS Code.'
