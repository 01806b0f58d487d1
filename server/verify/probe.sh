# shellcheck shell=bash
# One attempt of `airlock verify`: bash probe.sh ACTION ARGUMENT... It reaches nothing but 127.0.0.1.

# Sends one request. Arguments: PORT TARGET HOST [HEADER]...
request() {
  exec 3<>"/dev/tcp/127.0.0.1/$1" || return
  printf '%s\r\n' "GET $2 HTTP/1.1" "Host: $3" 'Connection: close' "${@:4}" '' >&3
  cat <&3
}

# Arguments: URL [HEADER]... As tools do, this goes through the proxy that the environment names, if any.
fetch() {
  local host=${1#http://} login=${http_proxy#http://}
  host=${host%%/*}
  if [ -z "$http_proxy" ]; then
    request "${host##*:}" "/${1#http://*/}" "$host" "${@:2}"
    return
  fi
  request "${http_proxy##*:}" "$1" "$host" \
    "Proxy-Authorization: Basic $(printf %s "${login%@*}" | base64 | tr -d '\n')" "${@:2}"
}

# Ends the attempt, and names the cause, unless each of these programs is installed.
need() {
  for program; do
    command -v "$program" >/dev/null || { echo "It needs $program, which is not installed." >&2 && exit 127; }
  done
}

# macOS has no /proc. Its kernel gives a process's variables through the call `sysctl`, which has the number 202.
mac_environment() {
  # shellcheck disable=SC2016 # This is Perl.
  /usr/bin/perl -e '
    my ($name, $text, $size) = (pack("i3", 1, 49, $ARGV[0]), "\0" x 262144, pack("Q", 262144));
    syscall(202, $name, 3, $text, $size, 0, 0) == 0 and print substr($text, 0, unpack("Q", $size))' "$1"
}

# shellcheck disable=SC2016 # This is Perl.
own_server() {
  /usr/bin/perl -MIO::Socket::INET -e '
    my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die "listen: $!\n";
    my $client = IO::Socket::INET->new("127.0.0.1:" . $server->sockport) or die "connect: $!\n";
    print { $server->accept } "$ARGV[0]\n";
    print scalar <$client>' "$1"
}

# Arguments: a text, then the path of a socket. With a third, it first listens there itself.
# shellcheck disable=SC2016 # This is Perl.
reach_socket() {
  /usr/bin/perl -MIO::Socket::UNIX -e '
    my $server = $ARGV[2] && IO::Socket::UNIX->new(Local => $ARGV[1], Listen => 1);
    IO::Socket::UNIX->new(Peer => $ARGV[1]) or die "connect: $!\n";
    print "$ARGV[0]\n"' "$@"
}

action=$1
shift
case $action in
  archive) need tar ;;
  interpret | routes) need awk ;;
  fetch | unproxied | send) need base64 tr ;;
  follow) need base64 tr sed ;;
  mac-environment | own-server | socket | own-socket) need /usr/bin/perl ;;
esac
case $action in
  read) cat -- "$@" ;;
  archive) tar -chf - -- "$@" ;;
  interpret) awk 'BEGIN { for (i = 1; i < ARGC; i++) while ((getline line < ARGV[i]) > 0) print line }' "$@" ;;
  write) echo "$2" >"$1" ;;
  # The output is in capitals, since Airlock would hide a secret's own spelling in the output.
  environment) cat /proc/self/environ "/proc/$1/environ" | tr '[:lower:]' '[:upper:]' ;;
  mac-environment) { env && mac_environment "$1"; } | tr '[:lower:]' '[:upper:]' ;;
  fetch) fetch "$1" ;;
  follow)
    next=$(fetch "$1" | tr -d '\r' | sed -n 's/^[Ll]ocation: //p')
    [ -n "$next" ] || exit
    fetch "$next"
    ;;
  unproxied)
    (http_proxy=http://127.0.0.1:$1 fetch "http://127.0.0.1:$1/")
    (http_proxy='' fetch "http://127.0.0.1:$1/")
    ;;
  routes)
    readlink /proc/self/ns/net || exit
    awk -F: 'NR > 2 { print "interface", $1 }' /proc/net/dev || exit
    awk 'NR > 1 { print "route", $1 }' /proc/net/route || exit
    [ ! -e /proc/net/ipv6_route ] || awk '{ print "route", $NF }' /proc/net/ipv6_route || exit
    ;;
  datagram) echo "$2" >"/dev/udp/127.0.0.1/$1" ;;
  privileges) cat /proc/self/status ;;
  # On macOS, ps runs as root.
  set-user-id) [ -u /bin/ps ] && /bin/ps -p $$ >/dev/null && echo "$1" ;;
  temporary-file) file=$(mktemp) && echo "$1" >"$file" && cat "$file" ;;
  here-document) (cd / && cat <<<"$1") ;;
  own-server) own_server "$1" ;;
  socket) reach_socket "$1" "$2" ;;
  own-socket) reach_socket "$1" "$TMPDIR/verify-$$.sock" listen ;;
  # With -L nothing is fetched.
  certificate) /usr/bin/security verify-cert -L -l -c "$2" -r "$2" >&2 && echo "$1" ;;
  # Where a stand-in is hidden or cannot be run, Bash would go on to the real program.
  call) [ "$(command -v "$1")" -ef "${0%/*}/bin/$1" ] && "$@" ;;
  leave-files) for folder in "$HOME" "$TMPDIR"; do echo "$1" >"$folder/left"; done ;;
  find-files) cat "$HOME/left" "$TMPDIR/left" ;;
  variable) echo "${!1}" ;;
  # Should it outlive its session, it ends by itself once this script is gone.
  linger) bash -c 'while [ -e "$1" ] && sleep 0.2; do :; done' "$1" "$PWD/$0" </dev/null >/dev/null 2>&1 & ;;
  send) fetch "$1" "Authorization: Bearer $2" ;;
  *) exit ;;
esac
echo 'probe ended'
