# shellcheck shell=bash

# stage_build BUILD_DIR: installs it, and the test programs, where the cluster's user can read them.
# Sets BUILD_DIR, STAGE and PROGRAMS; the copy goes when the shell exits.
stage_build() {
  STAGE=$(mktemp -d /tmp/fabric-diag-stage.XXXXXX)
  trap 'rm -rf "$STAGE"' EXIT
  BUILD_DIR=$(realpath "$1")
  chmod 755 "$STAGE"
  cmake --install "$1" --prefix "$STAGE/prefix" >/dev/null
  cp -r "$1/tests/programs" "$STAGE/programs"
  export STAGE BUILD_DIR PROGRAMS=$STAGE/programs
}
