#!/bin/sh
# Turns on the kubelet's graceful node shutdown, with the periods of the Kubernetes documentation's example.
set -eu

config=/var/lib/kubelet/config.yaml
sed -i '/^shutdownGracePeriod/d' $config
printf 'shutdownGracePeriod: 30s\nshutdownGracePeriodCriticalPods: 10s\n' >>$config

mkdir -p /etc/systemd/logind.conf.d
printf '[Login]\nInhibitDelayMaxSec=30\n' >/etc/systemd/logind.conf.d/99-kubelet.conf
systemctl restart systemd-logind
systemctl restart kubelet

for _ in $(seq 60); do
  if systemd-inhibit --list | grep -q kubelet; then exit; fi
  sleep 0.5
done
echo 'The kubelet holds no inhibitor lock' >&2
exit 1
