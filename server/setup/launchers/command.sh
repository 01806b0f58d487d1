# shellcheck shell=sh disable=SC2016,SC2154 # The backticks are text, and launchers.ts sets the variables.
# Runs Airlock's own copy of itself, on the Node that installed it or, once that has gone, on one from PATH.
# A command may write to a project's dependency folders, so no Node is taken from those.
airlock_folders=${PATH:-}:
while [ ! -x "$runtime" ] && [ -n "$airlock_folders" ]; do
  airlock_folder=${airlock_folders%%:*}
  for airlock_name in $airlock_dependency_folders; do
    case $airlock_folder/ in */"$airlock_name"/*) airlock_folder= ;; esac
  done
  case $airlock_folder in /?*) runtime=$airlock_folder/node ;; esac
  airlock_folders=${airlock_folders#*:}
done
if [ ! -x "$runtime" ]; then
  echo 'Airlock: the Node that it was set up with has gone. Run `airlock doctor`, or open the project in VS Code.' >&2
  exit 125
fi
if [ ! -s "$entry" ]; then
  echo "Airlock: $entry is damaged. Run \`airlock doctor\`, or open the project in VS Code." >&2
  exit 125
fi
ELECTRON_RUN_AS_NODE=1 exec "$runtime" "$entry" "$@"
