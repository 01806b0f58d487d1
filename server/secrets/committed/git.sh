#!/bin/sh
# Stands first on a command's PATH where git holds hidden content. A subcommand that prints content gets a git
# folder of its own, like a linked worktree's, whose replacement refs lead to substitutes. Every other subcommand is
# git as it is, so nothing that writes history ever sees a substitute.
here=${0%/bin/git}
git=
IFS=:
set -f
for folder in $PATH; do
  case $folder in */.airlock-git-*/bin) continue ;; esac
  if [ -f "$folder/git" ] && [ -x "$folder/git" ]; then git=$folder/git && break; fi
done
unset IFS
set +f
[ -n "$git" ] || { echo 'git: command not found' >&2 && exit 127; }

# Counts git's own options, which come before the subcommand.
options=0 subcommand='' takes_value=''
for word; do
  if [ -n "$takes_value" ]; then takes_value=; else
    case $word in
      -C | -c | --git-dir | --work-tree | --namespace | --config-env | --attr-source) takes_value=1 ;;
      -*) ;;
      *) subcommand=$word && break ;;
    esac
  fi
  options=$((options + 1))
done

# Runs git with those options and the words in $1. The caller's arguments follow.
ask() {
  question=$1 left=$options
  shift
  for word; do
    shift
    [ $((left -= 1)) -lt 0 ] || set -- "$@" "$word"
  done
  # shellcheck disable=SC2086 # The question is several words.
  "$git" "$@" $question 2>/dev/null </dev/null
}

prints_content() {
  case $1 in
    log | diff | show | whatchanged | diff-tree | diff-index | diff-files)
      # Counts of lines and lists of names stay true where nothing else is asked for.
      summary=
      for word; do
        case $word in
          --stat* | --numstat | --shortstat | --name-only | --name-status) summary=1 ;;
          --patch* | --unified* | --binary | --cc | --dd | --*-diff* | --diff-merges* | --color-words* | --check | --merge) return 0 ;;
          --* | -[0-9]* | -n*) ;;
          -*[puULSGcW]* | *:*) return 0 ;;
        esac
      done
      [ -z "$summary" ] ;;
    grep | cat-file | blame | annotate | archive | format-patch | range-diff | difftool | unpack-file) return 0 ;;
    checkout-index) case " $* " in *" --prefix"* | *" --temp "*) return 0 ;; *) return 1 ;; esac ;;
    stash) case ${2-} in show | list) return 0 ;; *) return 1 ;; esac ;;
    reflog) case ${2-} in expire | delete | drop | write) return 1 ;; *) return 0 ;; esac ;;
    *) return 1 ;;
  esac
}

wants_substitutes() {
  case $subcommand in
    '' | add | branch | checkout | commit | config | diff | log | ls-files | rev-parse | show | status | switch) meaning= ;;
    *[!a-zA-Z0-9-]*) return 1 ;;
    *) meaning=$(ask "config --get alias.$subcommand" "$@") ;;
  esac
  shift $options
  prints_content "$@" && return
  # shellcheck disable=SC2086 # An alias stands for several words.
  [ -n "$meaning" ] && shift && set -f && prints_content $meaning "$@"
}

summary=
if ! wants_substitutes "$@"; then
  # To count lines, git reads a working file that its index vouches for, and a mask would count as empty.
  case $subcommand$summary in log1 | show1) export GIT_INDEX_FILE="$here/no-index" ;; esac
  exec "$git" "$@"
fi
set +f
found=$(ask 'rev-parse --absolute-git-dir --show-object-format --is-inside-work-tree' "$@") || exec "$git" "$@"
{ read -r own && read -r format && read -r has_tree; } <<END
$found
END
if [ ! -d "$here/$format" ] || [ -d "$own/reftable" ]; then exec "$git" "$@"; fi
common=$own
if [ -f "$own/commondir" ]; then
  read -r common <"$own/commondir"
  case $common in /*) ;; *) common=$own/$common ;; esac
fi
if [ "$has_tree" = true ]; then
  top=$(ask 'rev-parse --show-toplevel' "$@") && export GIT_WORK_TREE="$top"
fi

shadow=$(mktemp -d "$here/run.XXXXXX") || exit 128
trap 'rm -rf "$shadow"' EXIT
trap 'exit 130' HUP INT TERM
mkdir -p "$shadow/refs"
ln -s "$here/$format" "$shadow/refs/worktree"
printf '%s\n' "$common" >"$shadow/commondir"
cp -p "$own/HEAD" "$own/index" "$shadow" 2>/dev/null
ln -s "$own"/*_HEAD "$own"/AUTO_MERGE "$own"/sharedindex.* "$own/logs" "$own/info" "$own/modules" "$own/config.worktree" "$shadow" 2>/dev/null
ln -s "$own/refs/bisect" "$shadow/refs"

# Where hidden working files can be opened, git is told that they are as the index has them.
if [ -s "$here/working" ] && [ -n "${top-}" ] && [ -z "${GIT_INDEX_FILE-}" ]; then
  while IFS= read -r path; do
    case $path in "$top"/*) printf ':(literal)%s\0' "${path#"$top"/}" ;; esac
  done <"$here/working" >"$shadow/working"
  [ ! -s "$shadow/working" ] || xargs -0 "$git" -C "$top" ls-files -z -- <"$shadow/working" |
    GIT_DIR=$shadow "$git" -C "$top" -c core.hooksPath=/dev/null update-index --no-split-index --assume-unchanged -z --stdin 2>/dev/null
fi

left=$options takes_value=
for word; do
  shift
  if [ $((left -= 1)) -ge 0 ]; then
    if [ -n "$takes_value" ]; then takes_value= && continue; fi
    case $word in
      --git-dir) takes_value=1 && continue ;;
      --git-dir=* | --no-replace-objects) continue ;;
    esac
  fi
  set -- "$@" "$word"
done
unset GIT_NO_REPLACE_OBJECTS
GIT_DIR=$shadow GIT_REPLACE_REF_BASE=refs/worktree/hidden/ \
  GIT_ALTERNATE_OBJECT_DIRECTORIES=$here/$format/.objects${GIT_ALTERNATE_OBJECT_DIRECTORIES:+:$GIT_ALTERNATE_OBJECT_DIRECTORIES} \
  "$git" -c core.useReplaceRefs=true "$@"
