# yaml-language-server: $schema=../config.schema.json
# kubeadm with stacked etcd, in one group behind a load balancer.
groups: [control-plane]
preset: kubeadm

# A held node has already left the load balancer. The gate keeps a refresh from outrunning the joins.
launchGate: true
drain: true
deleteNode: true

# Joins run one at a time. The script is yours, in the image, and fetches its own token: keep secrets out of here.
joinCommand: /usr/local/bin/join-control-plane
resetCommand: kubeadm reset --force

alarmEmail: oncall@example.com
