#!/bin/sh
# Installs a unit that runs `kubeadm reset` at shutdown. It first hands etcd's leadership to another voter,
# since reset would remove the leader as it is, and so cause an election.
set -eu

cat >/usr/local/sbin/leave-cluster <<'SCRIPT'
#!/bin/sh
pki=/etc/kubernetes/pki/etcd
export ETCDCTL_CACERT=$pki/ca.crt ETCDCTL_CERT=$pki/peer.crt ETCDCTL_KEY=$pki/peer.key
export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
heir=$(etcdctl member list | awk -F', ' -v own="$(hostname)" '$3 != own && $6 == "false" { print $1; exit }')
etcdctl move-leader "$heir"
exec kubeadm reset --force
SCRIPT
chmod +x /usr/local/sbin/leave-cluster

# Units stop in the reverse of their order, and the pods outlive them all. The kubelet is not named: reset stops it
# through systemd, which would wait for this unit, while this unit waited for reset.
cat >/etc/systemd/system/leave-cluster.service <<'UNIT'
[Unit]
After=containerd.service dbus.service network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStop=/usr/local/sbin/leave-cluster
TimeoutStopSec=60
UNIT
systemctl daemon-reload
systemctl start leave-cluster
