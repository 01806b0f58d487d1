#!/usr/bin/env bash
# Git runs this in the place of gpg, gpgsm or ssh-keygen. It reads and writes git's temporary files itself, so that the
# daemon opens no path that a command chose.
stand_in=@STAND_IN@
format=@FORMAT@
usual_program=@PROGRAM@

# The value that follows each option, and the last word.
key='' signature='' principal='' time='' action='' previous=''
for word; do
  case $previous in
    -bsau) action=sign key=$word ;;
    --verify) action=verify signature=$word ;;
    -Y) action=$word ;;
    -f) key=$word ;;
    -s) signature=$word ;;
    -I) principal=$word ;;
  esac
  case $word in -Overify-time=*) time=${word#*=} ;; esac
  previous=$word
done

case $format-$action in
  ssh-sign)
    # Git puts a key that its configuration spells out into a file.
    case $key in */.git_signing_key_tmp*) key=key::$(cat "$key") ;; esac
    signed=$("$stand_in" ssh sign "$key" <"$previous") && printf '%s\n' "$signed" >"$previous.sig" ;;
  *-sign | ssh-default-key) "$stand_in" "$format" "$action" "$key" ;;
  *) "$stand_in" "$format" "$action" "$key" "$(cat "${signature:-/dev/null}")" "$principal" "$time" ;;
esac
status=$?
[ $status = @NOT_THE_USERS@ ] || exit $status

# A project's tests may sign with keys of their own, which need nothing from outside.
unset GIT_CONFIG_PARAMETERS
if [ "$action" = default-key ]; then
  command=$(git config gpg.ssh.defaultKeyCommand) && exec sh -c "$command"
  echo 'either user.signingkey or gpg.ssh.defaultKeyCommand needs to be configured' >&2 && exit 1
fi
program=$(git config "gpg.$format.program" || { [ "$format" = openpgp ] && git config gpg.program; })
exec "${program:-$usual_program}" "$@"
