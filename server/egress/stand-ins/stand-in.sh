#!/usr/bin/env bash
# Takes the place of a program that needs something from outside the sandbox, and asks Airlock's daemon instead.
# It needs nothing but Bash and cat. Bash cannot close half a connection, so each stream has one of its own.
broker=@BROKER@
read -r port token <<<"${AIRLOCK_STAND_INS-}"
if [ -z "$token" ]; then
  echo "Airlock: $broker needs the variable AIRLOCK_STAND_INS, which was removed from its environment." >&2
  exit 125
fi
daemon=/dev/tcp/127.0.0.1/$port
exec 3<>"$daemon" 4<>"$daemon" 5<>"$daemon" 6<>"$daemon" || exit 125

opening="AIRLOCK $token $$-$RANDOM$RANDOM"
echo "$opening control" >&3
echo "$opening stdin" >&4
echo "$opening stdout" >&5
echo "$opening stderr" >&6
names=$(compgen -e)
variables=()
for name in $names; do variables+=("$name=${!name}"); done
printf '%s\0' "$#" "${#variables[@]}" "$broker" "$(pwd -P)" "$@" "${variables[@]}" >&3

cat <&5 3>&- 4>&- 6>&- &
output=$!
cat <&6 >&2 3>&- 4>&- 5>&- &
errors=$!
exec 5>&- 6>&-

# Input is passed on only where it is wanted, since it may be meant for a later program, as in a `while read` loop.
input=
read -r answer <&3
if [ "$answer" = input ]; then
  cat <&0 >&4 2>/dev/null 3>&- &
  input=$!
  exec 4>&- </dev/null
  read -r answer <&3
fi
wait "$output" "$errors"
[ -z "$input" ] || kill "$input" 2>/dev/null
case $answer in
  'exit '*) exit "${answer#exit }" ;;
  *) echo "Airlock: the daemon left before $broker had ended." >&2 && exit 125 ;;
esac
