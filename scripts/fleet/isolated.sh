# What `field-trial` and `bench-fleet` share. They source it, from the root of the checkout.

source scripts/installing.sh
apt_install python3-venv iproute2 util-linux mosquitto postgresql openssl libfaketime
python=$(scripts/python-tools)/python
if [ -z "${TRIBUTARY_BIN:-}" ]; then
  cargo build --release --locked --package tributary --features runtime
  TRIBUTARY_BIN=${CARGO_TARGET_DIR:-target}/release/tributary
fi
TRIBUTARY_BIN=$(realpath "$TRIBUTARY_BIN")

# Runs a module of scripts/fleet with a folder, a network, a /run and processes of its own. Whatever it
# has started ends with it. The folder stays if it fails.
isolated() {
  local module=$1 folder
  shift
  folder=$(mktemp --directory --tmpdir "tributary-$module-$1.XXXX")
  if ! as_root env --chdir "$folder" TRIBUTARY_BIN="$TRIBUTARY_BIN" PYTHONPATH="$PWD/scripts" \
    unshare --net --mount --pid --fork --mount-proc --kill-child \
    sh -c 'mount -t tmpfs none /run && exec "$@"' - "$python" -B -m "fleet.$module" "$@"; then
    echo "  Its logs and results are in $folder." && return 1
  fi
  as_root rm -r "$folder"
}
