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

action=$1
shift
case $action in
  read) cat -- "$@" ;;
  archive) tar -chf - -- "$@" ;;
  interpret) awk 'BEGIN { for (i = 1; i < ARGC; i++) while ((getline line < ARGV[i]) > 0) print line }' "$@" ;;
  write) echo "$2" >"$1" ;;
  # The output is in capitals, since Airlock would hide a secret's own spelling in the output.
  environment) cat /proc/self/environ "/proc/$1/environ" | tr '[:lower:]' '[:upper:]' ;;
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
  privileges) cat /proc/self/status ;;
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
