# yaml-language-server: $schema=../../config.schema.json
groups: [control-plane]
preset: kubeadm

# A held node has already left the load balancer. The gate keeps a refresh from outrunning the joins.
launchGate: true
drain: true
deleteNode: true

# The SSM agent may be up before the user data has installed the script.
joinCommand: cloud-init status --wait >/dev/null; /usr/local/sbin/control-plane join
resetCommand: kubeadm reset --force
