# shellcheck shell=sh
# Runs in a new mount namespace inside the session's, and becomes bubblewrap. Arguments: the command's own folder,
# then bubblewrap's words. The daemon writes a line to descriptor 3 once that folder's fstab is ready.
folder=$1
shift
read -r _ <&3 || exit
if [ -s "$folder/fstab" ]; then mount -n -a -T "$folder/fstab" || exit; fi
exec "$@" 7>"$folder/info"
