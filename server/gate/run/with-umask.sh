# shellcheck shell=sh
umask "$1"
shift
exec "$@"
