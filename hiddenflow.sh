#!/usr/bin/env bash
# Runs hiddenflow from this checkout, setting up .venv first if need be.
#   ./hiddenflow.sh demo     any hiddenflow command
#   ./hiddenflow.sh test     the tests; further arguments go to pytest
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
venv=$root/.venv

if ! cmp -s "$root/pyproject.toml" "$venv/installed.toml"; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --editable "${root}[test]"
  cp "$root/pyproject.toml" "$venv/installed.toml"
fi

if [ "${1:-}" = test ]; then
  cd "$root"
  exec "$venv/bin/pytest" "${@:2}"
fi
exec "$venv/bin/hiddenflow" "$@"
