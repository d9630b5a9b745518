import type { Layout } from './layout';

export const PRESETS = {
  kubeadm: {
    identity: 'replace',
    clusters: [
      {
        name: 'main',
        scheme: 'https',
        listen: 'loopback',
        port: 2379,
        ca: '/etc/kubernetes/pki/etcd/ca.crt',
        cert: '/etc/kubernetes/pki/etcd/healthcheck-client.crt',
        key: '/etc/kubernetes/pki/etcd/healthcheck-client.key',
      },
    ],
    apiServer: {
      kind: 'static-pod',
      manifest: '/etc/kubernetes/manifests/kube-apiserver.yaml',
      listen: 'loopback',
      port: 6443,
    },
    etcdService: { manifests: ['/etc/kubernetes/manifests/etcd.yaml'], units: [] },
    kubectl: { command: ['kubectl'], kubeconfig: '/etc/kubernetes/admin.conf' },
  },
} satisfies Record<string, Layout>;

export type PresetName = keyof typeof PRESETS;
