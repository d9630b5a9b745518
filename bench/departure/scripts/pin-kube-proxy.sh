#!/bin/sh
# Usage: pin-kube-proxy.sh BALANCER TARGET, both as address:port.
# Has kube-proxy reconnect, and forwards that one connection to TARGET. Later ones go to the balancer again.
set -eu
balancer=$1 target=$2

# Prints the local port of kube-proxy's connection, once it has one from another port than $1.
connection() {
  for _ in $(seq 350); do
    ss -Htnp state established dst "$balancer" |
      awk -v old="$1" '/"kube-proxy"/ { sub(/.*:/, "", $3); if ($3 != old) { print $3; exit } }' | grep . && return
    sleep 0.2
  done
  echo 'kube-proxy does not connect' >&2
  return 1
}

rules() {
  iptables -w -t nat "$1" OUTPUT -p tcp -d "${balancer%:*}" --dport "${balancer#*:}" -j DNAT --to "$target"
  # After a reset client-go watches again at once. After `ss -K` it would back off, and longer in each round.
  iptables -w "$1" OUTPUT -p tcp --sport "$old" -j REJECT --reject-with tcp-reset
}

old=$(connection none)
rules -I
connection "$old" >/dev/null
# Each informer dials, and all but one connection are closed again.
sleep 0.5
new=$(connection "$old")
rules -D
conntrack -L -p tcp --sport "$new" --reply-src "${target%:*}" | grep -q ESTABLISHED
