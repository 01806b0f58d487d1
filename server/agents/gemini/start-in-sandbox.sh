# shellcheck shell=sh
# Usage: SETTINGS COMMAND... Starts Gemini CLI with these settings in a home folder of its own.
# This runs inside the sandbox, so that no link there can lead the write to another place.
GEMINI_CLI_HOME=$(mktemp -d) && mkdir "$GEMINI_CLI_HOME/.gemini" || exit 125
printf %s "$1" >"$GEMINI_CLI_HOME/.gemini/settings.json" && shift || exit 125
export GEMINI_CLI_HOME GEMINI_CLI_TRUST_WORKSPACE=true
exec "$@"
