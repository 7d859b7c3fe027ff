# What `field-trial` and `bench-fleet` share. They source it, from the root of the checkout.

source scripts/installing.sh
apt_install python3-venv iproute2 util-linux mosquitto postgresql openssl libfaketime
python=$(scripts/python-tools)/python
if [ -z "${TRIBUTARY_BIN:-}" ]; then
  cargo build --release --locked --package tributary --features runtime
  TRIBUTARY_BIN=${CARGO_TARGET_DIR:-target}/release/tributary
fi
TRIBUTARY_BIN=$(realpath "$TRIBUTARY_BIN")

# Runs a module of scripts/fleet in a folder, with a network, a /run and processes of its own.
# Whatever it has started ends with it.
isolated() {
  local folder=$1 module=$2
  shift 2
  as_root env --chdir "$folder" TRIBUTARY_BIN="$TRIBUTARY_BIN" PYTHONPATH="$PWD/scripts" \
    unshare --net --mount --pid --fork --mount-proc --kill-child \
    sh -c 'mount -t tmpfs none /run && exec "$@"' - "$python" -B -m "fleet.$module" "$@"
}
