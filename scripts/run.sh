#!/bin/sh
# Runs a command from the checkout, installing the dependencies first if the lockfile has changed.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

stamp="$root/node_modules/.lockfile-checksum"
wanted=$(cksum <"$root/package-lock.json")

installed() {
  if [ -f "$stamp" ]; then
    [ "$(cat "$stamp")" = "$wanted" ]
  else
    # Installed by hand. npm writes this record last, so it must be newer than the lockfile.
    [ -x "$root/node_modules/.bin/tsx" ] &&
      [ -n "$(find "$root/node_modules/.package-lock.json" -newer "$root/package-lock.json" 2>/dev/null)" ]
  fi
}

if ! installed; then
  (
    # Of two first commands at once, the second waits. macOS has no flock.
    if command -v flock >/dev/null; then flock -w 900 9; fi
    installed && exit
    echo 'Installing dependencies (npm ci)...' >&2
    cd "$root"
    npm ci --include=dev --ignore-scripts --no-dry-run >&2
    echo "$wanted" >"$stamp"
  ) 9<"$root/package-lock.json"
fi

export PATH="$root/node_modules/.bin:$PATH"
exec "$@"
