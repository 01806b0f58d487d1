# shellcheck shell=bash
# SSH's ProxyCommand, which needs nothing but Bash and cat. It asks Airlock's proxy for a tunnel.
# Arguments: the proxy's port, the login for it in Base64, then the host and the port to reach.
case $3 in
  *:*) host="[$3]" ;;
  *) host=$3 ;;
esac
exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
printf 'CONNECT %s:%s HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n' "$host" "$4" "$2" >&3
read -r _ status _ <&3
while read -r line <&3 && [ ${#line} -gt 1 ]; do :; done
if [ "$status" != 200 ]; then
  cat <&3 >&2
  exit 1
fi
cat <&0 >&3 &
exec cat <&3
