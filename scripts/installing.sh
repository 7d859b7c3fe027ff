# Functions that install what a fresh Debian or Ubuntu lacks. The scripts beside this file source it,
# from the root of the checkout.

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

apt_lacks() {
  command -v apt-get >/dev/null &&
    [ "$(dpkg-query -W -f='${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" -lt $# ]
}

apt_install() {
  apt_lacks "$@" || return 0
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

has_node() {
  command -v npm >/dev/null && printf 'v20.19\n%s\n' "$(node --version)" | sort --check=quiet --version-sort
}

# Debian 12 and Ubuntu 24.04 have a Node that is too old for Vite, so this is its makers' build.
install_node() {
  local version=v22.20.0 machine
  machine=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  apt_install curl ca-certificates
  mkdir -p target/node
  curl -fsSL "https://nodejs.org/dist/$version/node-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$machine.tar.gz" |
    tar -xz -C target/node --strip-components=1
}

use_node() {
  has_node || export PATH="$PWD/target/node/bin:$PATH"
  has_node || install_node
}

# Unpacks a server's package under target/servers, unless its program is on the path. Installing it
# would also start the server, on every interface.
unpack_server() {
  local package=$1 program=$2 folder=$PWD/target/servers
  ! command -v "$program" >/dev/null || return 0
  mkdir -p "$folder"
  apt-cache show "$package" >/dev/null 2>&1 || as_root apt-get update -qq
  (cd "$folder" && apt-get download -qq "$package" && dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb)
}

# Sets Cargo up to build for aarch64 Linux, and QEMU to run what it builds.
use_aarch64() {
  apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user-static
  rustup target add aarch64-unknown-linux-gnu
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
}
