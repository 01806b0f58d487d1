#!/usr/bin/env bash
# A transfer agent for Git LFS, which has Airlock's daemon move each file. LFS sends it one line of JSON for each.
here=${0%/*}

field() { [[ $line =~ \"$1\":\"?([^\",}]*) ]] && printf '%s' "${BASH_REMATCH[1]}"; }

# Reports on the file in $oid. The argument is empty, or further fields.
complete() { printf '{"event":"complete","oid":"%s"%s}\n' "$oid" "$1"; }

fail() {
  local why
  why=$(tr -c '[:print:]' ' ' <"$errors" | tr '"\134' "'/")
  complete ",\"error\":{\"code\":1,\"message\":\"${why:-Airlock could not move this file.}\"}"
}

# LFS renames a download into its store, so it must be on the same file system.
git_folder=$(cd "$(git rev-parse --git-common-dir)" && pwd -P) || exit
store=$(git config --path lfs.storage || echo lfs)
case $store in /*) ;; *) store=$git_folder/$store ;; esac
mkdir -p "$store/tmp"
errors=$(mktemp) || exit
trap 'rm -f "$errors"' EXIT

while IFS= read -r line; do
  oid=$(field oid)
  case $(field event) in
    init)
      remote=$(field remote)
      direction=
      [ "$(field operation)" = download ] || direction=--push
      url=$(git remote get-url $direction -- "$remote" 2>/dev/null) || url=$remote
      echo '{}'
      ;;
    download)
      file=$store/tmp/$oid-$$
      if "$here/.stand-in" lfs-download "$url" "$oid" "$(field size)" </dev/null >"$file" 2>"$errors"; then
        file=${file//\\/\\\\}
        complete ",\"path\":\"${file//\"/\\\"}\""
      else
        rm -f "$file"
        fail
      fi
      ;;
    upload)
      file=$store/objects/${oid:0:2}/${oid:2:2}/$oid
      if "$here/.stand-in" lfs-upload "$url" "$oid" "$(field size)" 2>"$errors" <"$file" >/dev/null; then complete ''; else fail; fi
      ;;
    terminate) break ;;
  esac
done
