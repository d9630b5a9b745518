#!/bin/sh
# Runs a command from the checkout, installing the dependencies first if the lockfile has changed.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

stamp="$root/node_modules/.lockfile-checksum"
wanted=$(cksum <"$root/package-lock.json")
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
  echo 'Installing dependencies (npm ci)...' >&2
  (cd "$root" && npm ci --include=dev --ignore-scripts >&2)
  echo "$wanted" >"$stamp"
fi

export PATH="$root/node_modules/.bin:$PATH"
exec "$@"
