# shellcheck shell=bash
# Installs what the Python client and the examples need. Source it after setup.sh.

CLIENT_VENV=$FIELDSTONE_ROOT/build/clients/venv

# Installs the client as a user would, which also leaves its stubs in the source directory.
install_python_client() {
  python_environment "$CLIENT_VENV" "$FIELDSTONE_ROOT/tests/clients/requirements.txt"
  "$CLIENT_VENV/bin/pip" install --quiet --disable-pip-version-check "$FIELDSTONE_ROOT/clients/python"
}

# Debian's Go comes first: it is the oldest that the example supports, and has its library compiled.
install_go() {
  install_packages golang-go libprotobuf-dev protobuf-compiler
  PATH=/usr/lib/go/bin:$PATH
}

install_java() {
  command -v javac >/dev/null || install_packages default-jdk-headless
  command -v mvn >/dev/null || install_packages maven
}

# Puts grpcurl, which Debian 12 lacks, on PATH: from conda-forge, or else built from source.
install_grpcurl() {
  local directory=$FIELDSTONE_ROOT/build/clients/grpcurl
  PATH=$PATH:$directory/bin
  command -v grpcurl >/dev/null && return
  say "Installing grpcurl into $directory"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$directory" --channel conda-forge grpcurl=1.9.3 >&2
  else
    # The last release that Go 1.19 builds.
    GOBIN=$directory/bin go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.8.9
  fi
}
