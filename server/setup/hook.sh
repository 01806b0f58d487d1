# One hook exchange: airlock-hook AGENT [EVENT]. Agents take most failures for a yes, so each one exits 2.
if [ -x "$curl" ] && cd "$run" 2>/dev/null; then
  # curl reads the message only once it is connected, so the way below can still have it.
  "$curl" -q --silent --fail --noproxy '*' --unix-socket daemon.sock --speed-limit 1 --speed-time "$hung_after" \
    --request POST --header Expect: --upload-file - "http://airlock/hook/$1/${2:-}?"
  case $? in
    0) exit 0 ;;
    7) ;;
    28)
      echo "Airlock denied this call: its daemon hangs. Run \`airlock daemon stop\`." >&2
      exit 2
      ;;
    *)
      echo "Airlock denied this call: its daemon stopped before it answered. Try again, or run \`airlock doctor\`." >&2
      exit 2
      ;;
  esac
fi
# No curl, or no daemon yet: this starts one.
"$airlock" hook "$@" && exit 0
echo "Airlock denied this call, because its hook failed. Run \`airlock doctor\`." >&2
exit 2
