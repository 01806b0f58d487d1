# shellcheck shell=bash
# SSH's ProxyCommand, which needs nothing but Bash and cat. It asks Airlock's proxy for a tunnel.
# Arguments: the proxy's port, then the host and the port to reach. The login for the proxy is in a variable,
# because the session's other commands can read arguments.
case $2 in
  *:*) host="[$2]" ;;
  *) host=$2 ;;
esac
exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
printf 'CONNECT %s:%s HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n' "$host" "$3" "$AIRLOCK_TUNNEL_LOGIN" >&3
read -r _ status _ <&3
while read -r line <&3 && [ ${#line} -gt 1 ]; do :; done
if [ "$status" != 200 ]; then
  cat <&3 >&2
  exit 1
fi
cat <&0 >&3 &
exec cat <&3
