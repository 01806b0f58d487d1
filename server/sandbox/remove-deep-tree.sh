# shellcheck shell=sh
# Removes the tree $1. Unlike Node, find and rm work folder by folder, so no path is too long for them.
find "$1" -type d ! -perm -700 -execdir chmod u+rwx {} \;
rm -rf -- "$1"
