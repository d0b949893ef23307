# shellcheck shell=bash
# Set-up shared by the scripts. Source it; it changes no shell option and no directory.

FIELDSTONE_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Debian 12 packages, by purpose. Testing and linting need the build's too.
BUILD_PACKAGES=(
  ca-certificates ccache cmake g++ mold ninja-build pkgconf
  grpc-proto libabsl-dev libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
  libcli11-dev libicu-dev libjemalloc-dev librocksdb-dev libsimdjson-dev libspdlog-dev
  libgmock-dev libgtest-dev libstemmer-dev libxxhash-dev
  libcsv-dev librdkafka-dev libmd4c-dev libtomlplusplus-dev libxml2-dev libyaml-dev
  libgnutls28-dev libmicrohttpd-dev prometheus-cpp-dev
  # What the CMake files of gRPC and RocksDB look for in turn.
  libbz2-dev libc-ares-dev libgflags-dev liblz4-dev libre2-dev libsnappy-dev
  libssl-dev libzstd-dev zlib1g-dev
)
# shellcheck disable=SC2034  # Read by the scripts that source this file.
TEST_PACKAGES=(
  chromium curl fish git jq openssl qemu-user python3 python3-grpcio python3-protobuf python3-venv
  wamerican zsh zstd
)
# shellcheck disable=SC2034
LINT_PACKAGES=(clang-format-22 clang-tidy-22 git python3-venv shellcheck)
# shellcheck disable=SC2034
KAFKA_PACKAGES=(default-jre-headless maven python3)
# shellcheck disable=SC2034
CLUSTER_TEST_PACKAGES=(iproute2 nftables openssl protobuf-compiler python3-confluent-kafka python3-xxhash)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# install_packages NAME...: installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    say "This is not Debian, so assuming that the equivalents of these are installed: $*"
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$name" 2>/dev/null |
      grep -x installed >/dev/null; then
      missing+=("$name")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing Debian packages: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "Some package lists could not be updated"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]}"
}

# Installs Node, unless there is one, and the packages that check and test the browser code.
install_web_tools() {
  command -v npm >/dev/null || install_packages nodejs npm
  local web=$FIELDSTONE_ROOT/tests/web
  cmp --silent "$web/package-lock.json" "$web/node_modules/installed.json" && return
  say "Installing into tests/web/node_modules"
  (cd "$web" && npm ci --loglevel=error >&2) || die "could not install tests/web/package-lock.json"
  cp "$web/package-lock.json" "$web/node_modules/installed.json"
}

# python_environment DIRECTORY PINS [PIP_ARGUMENT...]: leaves the packages of the file PINS in DIRECTORY.
python_environment() {
  cmp --silent "$2" "$1/installed.txt" && return
  say "Installing into $1: $(xargs <"$2")"
  /usr/bin/python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" "${@:3}"
  cp "$2" "$1/installed.txt"
}

# Unpacks Debian's promtool into build/tools. Installing its package would start a server.
install_promtool() {
  local tools=$FIELDSTONE_ROOT/build/tools
  PATH=$PATH:$tools
  command -v promtool >/dev/null && return
  say "Unpacking promtool into build/tools"
  mkdir -p "$tools/prometheus"
  (cd "$tools/prometheus" && apt-get download -qq prometheus && dpkg-deb --extract ./*.deb .) ||
    die "could not fetch promtool: run apt-get update, or put one on the PATH"
  mv "$tools/prometheus/usr/bin/promtool" "$tools"
  rm -r "$tools/prometheus"
}

# Prints how many compilers to run at once: one a core, as far as each can have 1.5 GiB.
# CMAKE_BUILD_PARALLEL_LEVEL overrides it.
job_count() {
  local kib limit jobs
  kib=$(awk '/^MemAvailable:/ {print $2}' /proc/meminfo)
  # A container sees the host's memory in /proc, and its own limit here.
  limit=$(cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null) ||
    true
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < kib)); then kib=$((limit / 1024)); fi
  jobs=$((kib / (1536 * 1024)))
  ((jobs <= $(nproc))) || jobs=$(nproc)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs > 1 ? jobs : 1))}"
}

# configure PRESET [CMAKE_ARGUMENT...]: configures build/PRESET, quietly unless that fails.
configure() {
  local output
  if ! output=$(cmake -S "$FIELDSTONE_ROOT" --preset "$@" 2>&1); then
    printf '%s\n' "$output" >&2
    die "CMake could not configure the build"
  fi
}

# build_targets PRESET TARGET...
build_targets() {
  cmake --build "$FIELDSTONE_ROOT/build/$1" --parallel "$(job_count)" --target "${@:2}"
}

# Installs what the build needs, and leaves the command at build/release/fieldstone.
build_fieldstone() {
  install_packages "${BUILD_PACKAGES[@]}"
  say "Building build/release/fieldstone"
  configure release
  build_targets release fieldstone
}

# As build_fieldstone, and then the rest of what `cmake --install` and `cpack` need.
build_installable() {
  install_packages dpkg-dev file
  build_fieldstone
  build_targets release installable
}
