#!/bin/sh
# Installs a unit that stops the control plane in order at shutdown. The kubelet's graceful shutdown would stop
# kubeadm's four pods at once: the scheduler could not release its Lease, nor the API server leave its Service.
set -eu

cat >/usr/local/sbin/stop-control-plane <<'SCRIPT'
#!/bin/sh
for program in kube-scheduler kube-apiserver kube-controller-manager etcd; do
  pid=$(pidof -s $program) || continue
  kill "$pid"
  timeout 10 tail --pid "$pid" -s 0.1 -f /dev/null || kill -KILL "$pid"
done
SCRIPT
chmod +x /usr/local/sbin/stop-control-plane

# Units stop in the reverse of their order. The kubelet goes first, or it would start the pods again.
cat >/etc/systemd/system/stop-control-plane.service <<'UNIT'
[Unit]
After=containerd.service dbus.service network-online.target
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStop=/usr/local/sbin/stop-control-plane
UNIT
systemctl daemon-reload
systemctl start stop-control-plane
