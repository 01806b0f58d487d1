# One hook exchange: airlock-hook AGENT [EVENT]. Agents take most failures for a yes, so each one exits 2.
# Both clients read the message only once they are connected, so that the last way below can still have it.
# They exit as curl does: 7 for no daemon, 28 for silence.
by_perl() {
  PERL_BADLANG=0 "$perl" -T -e '
    ($path, $patience, $largest, $hook) = @ARGV;
    $SIG{ALRM} = sub { exit 28 };
    $SIG{PIPE} = "IGNORE";
    alarm $patience;
    socket(S, 1, 1, 0) && connect(S, pack("S Z108", 1, "daemon.sock")) or exit 7;
    binmode $_ for S, STDIN, STDOUT;
    $size = read STDIN, $message, $largest + 1;
    select S; $| = 1;
    print "POST $path HTTP/1.1\r\nHost: airlock\r\nConnection: close\r\nContent-Length: $size\r\n",
      "Airlock-Process: $hook\r\nAirlock-Ticket: $ENV{AIRLOCK_SESSION}\r\n\r\n", $message;
    alarm $patience while sysread S, $reply, 65536, length $reply;
    # Only the last chunk shows that the daemon finished. JSON holds no CR, so each chunk is a line.
    ($head, $body) = split /\r\n\r\n/, $reply, 2;
    $head =~ m{^HTTP/1.1 200 } && $body =~ /(^|\r\n)0\r\n\r\n\z/ or exit 52;
    print STDOUT $body =~ /\G[0-9a-f]+\r\n([^\r]*)\r\n/g;
    close STDOUT or exit 23;
  ' "$1" "$hung_after" "$largest" "$$"
}

# Any user can read a program's arguments, so the ticket is not among them.
by_curl() {
  "$curl" -q --silent --fail --noproxy '*' --unix-socket daemon.sock --speed-limit 1 --speed-time "$hung_after" \
    --request POST --header Expect: --upload-file - --config /dev/fd/3 "http://airlock$1?" 3<<END
header = "Airlock-Process: $$"
header = "Airlock-Ticket: ${AIRLOCK_SESSION:-}"
END
}

# Perl starts in a fraction of curl's time, and curl in a fraction of Node's.
client=
[ -x "$curl" ] && client=by_curl
[ -x "$perl" ] && client=by_perl
# Only a plain word can stand in a header.
case ${AIRLOCK_SESSION:-} in *[!0-9a-f]*) client= ;; esac
if [ -n "$client" ] && cd "$run" 2>/dev/null; then
  "$client" "/hook/$1/${2:-}"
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
# This starts the daemon where none runs.
"$airlock" hook "$@" && exit 0
echo "Airlock denied this call, because its hook failed. Run \`airlock doctor\`." >&2
exit 2
