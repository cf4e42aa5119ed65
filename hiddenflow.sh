#!/usr/bin/env bash
# Runs hiddenflow from this checkout, setting up .venv first if need be.
#   ./hiddenflow.sh demo     any hiddenflow command
#   ./hiddenflow.sh test     the tests; further arguments go to pytest
#   ./hiddenflow.sh davis    adds LaVision's reader for .vc7, .im7 and .set, whose licence is restricted
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
venv=$root/.venv

# install NAME EXTRA WHAT: does nothing if NAME was installed from this pyproject.toml.
install() {
  cmp -s "$root/pyproject.toml" "$venv/$1.toml" && return
  echo "Installing $3 into $venv. This happens once." >&2
  [ -x "$venv/bin/pip" ] || (cd "$root" && "$(command -v "python$(< .python-version)" || echo python3)" -m venv "$venv")
  "$venv/bin/pip" install --disable-pip-version-check --editable "$root$2" |
    sed -n -e 's/^Collecting \([A-Za-z0-9_.-]*\).*/  fetching \1/p' -e 's/^Installing collected.*/  unpacking/p' >&2
  cp "$root/pyproject.toml" "$venv/$1.toml"
}

case ${1:-} in
  test)
    install test "[test]" "hiddenflow, its libraries and the test tools (up to 8 GB, and several minutes)"
    cp "$venv/test.toml" "$venv/installed.toml"
    cd "$root"
    exec "$venv/bin/pytest" "${@:2}"
    ;;
  davis)
    install davis "[davis]" "hiddenflow with lvpyio, LaVision's reader"
    ;;
  *)
    install installed "" "hiddenflow with PyTorch, PhysicsNeMo and VTK (up to 8 GB, and several minutes)"
    exec "$venv/bin/hiddenflow" "$@"
    ;;
esac
