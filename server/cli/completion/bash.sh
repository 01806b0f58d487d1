# shellcheck shell=bash
# Completes `airlock` in Bash. Where nothing is offered, Bash completes a file's name.
_airlock() {
  local word=${COMP_WORDS[COMP_CWORD]} before=() one
  COMPREPLY=()
  # What follows a redirection is a file.
  case ${COMP_WORDS[COMP_CWORD - 1]} in *[\<\>]) return ;; esac
  # Bash makes a word of the `=` in `--level=staged`.
  [[ $word == = ]] && word=
  for one in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $one == = ]] || before+=("$one")
  done
  while IFS=$'\t' read -r one _; do
    case $one in
      :0) ;;
      # The Bash of macOS has no compopt.
      :*) compopt +o default 2>/dev/null ;;
      *) COMPREPLY+=("$one") ;;
    esac
  done <<<"$(airlock complete -- "${before[@]}" "$word" 2>/dev/null)"
}
complete -o default -F _airlock airlock
