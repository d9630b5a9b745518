#!/bin/bash
# boot.sh IMAGE DISK ETCD-DATA LOGS SCRATCH: pid 1 of a node's new namespaces. It builds the node's root and becomes systemd.
set -euo pipefail
[ $$ = 1 ]
image=$1 disk=$2 etcd_data=$3 logs=$4 scratch=$5
root=$disk/root

mkdir -p "$root" "$disk/work" "$etcd_data"
mount -t overlay overlay -o "lowerdir=$image,upperdir=$disk/changes,workdir=$disk/work" "$root"
hostname -F "$root/etc/hostname"

# containerd's overlays cannot lie on another. The nodes share the images' files, and each has its own databases.
if [ ! -d "$disk/containerd" ]; then
  cp -al "$image/var/lib/containerd" "$disk/containerd"
  (cd "$image/var/lib/containerd" && find . -maxdepth 2 -name '*.db' -exec cp --parents --remove-destination -t "$disk/containerd" {} +)
fi
mount --bind "$disk/containerd" "$root/var/lib/containerd"
mount --bind "$etcd_data" "$root/var/lib/etcd"
mount --bind "$logs" "$root/var/log"

mount -t tmpfs -o mode=755 tmpfs "$root/run"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
cp -a /dev/null "$root/dev/kmsg"
mkdir "$root"/dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
mount -t tmpfs tmpfs "$root/dev/shm"
mkdir -p "$root$scratch"
mount --bind "$scratch" "$root$scratch"

# Of the kernel's settings, a node can change only those of its own network.
mount -t proc proc "$root/proc"
mount --bind "$root/proc/sys" "$root/proc/sys"
mount --bind "$root/proc/sys/net" "$root/proc/sys/net"
mount -o remount,bind,ro "$root/proc/sys"
if [ -e /proc/sysrq-trigger ]; then mount --bind -o ro "$root/dev/null" "$root/proc/sysrq-trigger"; fi
mount -t sysfs -o ro sysfs "$root/sys"

# cover PATH: gives the node a private file, with this input, in place of one in /proc.
cover() {
  cat >"$root/run/${1##*/}"
  mount --bind "$root/run/${1##*/}" "$root/proc/$1"
}
# The kubelet insists on these values.
cover sys/vm/overcommit_memory <<<1
cover sys/kernel/panic <<<10
cover sys/kernel/panic_on_oops <<<1
cover sys/kernel/random/boot_id </proc/sys/kernel/random/uuid

mount -t tmpfs -o mode=755 tmpfs "$root/sys/fs/cgroup"
while IFS=: read -r _ controllers _; do
  folder=$root/sys/fs/cgroup/${controllers#name=}
  case $controllers in
    '') mount --mkdir -t cgroup2 cgroup2 "${folder}unified" ;;
    name=*) mount --mkdir -t cgroup -o "none,$controllers" cgroup "$folder" ;;
    *) mount --mkdir -t cgroup -o "$controllers" cgroup "$folder" ;;
  esac
done </proc/self/cgroup
# A new hierarchy would be the host's too. systemd gets nowhere to mount one, and while it boots it is not told of
# controllers that have none, nor of cpuacct, which it would join to cpu.
mount -o remount,ro "$root/sys/fs/cgroup"
awk '$2 != 0 && $1 != "cpuacct"' /proc/cgroups | cover cgroups

cd "$root"
mkdir -p .host
pivot_root . .host
hash -r
export PATH=/usr/sbin:/usr/bin
umount --lazy /.host
mount --make-rshared /
exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-syslog,-audit_control,-audit_read \
  env -i container=lab /lib/systemd/systemd
