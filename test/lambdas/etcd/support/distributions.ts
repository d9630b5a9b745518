import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parse } from 'yaml';
import { createAuthority } from '../../../../lab/nodes/pki';
import { etcdBinary, program } from '../../../../lab/programs';
import { OWN, PEER } from './namespace';
import { write } from './script';

// Each function lays a namespace out as a distribution does, from its source and not from the presets.

function install(machine, files, paths) {
  for (const [name, path] of Object.entries(paths)) {
    mkdirSync(dirname(machine.path(path)), { recursive: true });
    copyFileSync(files[name], machine.path(path));
  }
}

/** Two members: the node's own, kept running by `file`, and a peer that listens only on its own address. */
async function etcdPair(machine, { file, client, peer, authority, hosts, ownFlags = [] }) {
  const binary = await etcdBinary('3.5');
  const scheme = authority ? 'https' : 'http';
  const members = [OWN, PEER].map((address) => {
    const listen = address === OWN ? ['127.0.0.1', OWN] : [PEER];
    const flags = [
      `--name=${address}`,
      `--data-dir=${machine.path(`data-${address}-${client}`)}`,
      `--listen-client-urls=${listen.map((host) => `${scheme}://${host}:${client}`)}`,
      `--advertise-client-urls=${scheme}://${address}:${client}`,
      `--listen-peer-urls=http://${address}:${peer}`,
      `--initial-advertise-peer-urls=http://${address}:${peer}`,
      `--initial-cluster=${[OWN, PEER].map((host) => `${host}=http://${host}:${peer}`)}`,
      ...(address === OWN ? ownFlags : []),
    ];
    if (authority) {
      const tls = authority.issue(machine.path(`etcd-${address}-${client}`), {
        commonName: 'etcd',
        hosts: hosts(address),
      });
      flags.push(
        `--cert-file=${tls.cert}`,
        `--key-file=${tls.key}`,
        `--trusted-ca-file=${tls.ca}`,
        '--client-cert-auth',
      );
    }
    return machine.supervise(address === OWN ? file : `/peer-${client}`, [binary, ...flags]);
  });
  return members[0];
}

/** A real API server that refuses anonymous callers, and an admin's kubeconfig. */
async function apiServer(machine, { file, port, etcdPort, etcdTls, kubeconfig }) {
  const authority = createAuthority(machine.path('kubernetes-ca'));
  const serving = authority.issue(machine.path('api'), {
    commonName: 'api',
    hosts: ['kubernetes', '127.0.0.1'],
  });
  const admin = authority.issue(machine.path('admin'), {
    commonName: 'admin',
    organization: 'system:masters',
  });
  write(
    machine.path(kubeconfig),
    JSON.stringify({
      clusters: [
        { name: 'c', cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': admin.ca } },
      ],
      users: [{ name: 'u', user: { 'client-certificate': admin.cert, 'client-key': admin.key } }],
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'c',
    }),
  );
  const daemon = machine.supervise(file, [
    await program('kube-apiserver'),
    `--secure-port=${port}`,
    `--advertise-address=${OWN}`,
    '--anonymous-auth=false',
    `--client-ca-file=${admin.ca}`,
    `--tls-cert-file=${serving.cert}`,
    `--tls-private-key-file=${serving.key}`,
    `--etcd-servers=https://127.0.0.1:${etcdPort}`,
    `--etcd-cafile=${etcdTls.ca}`,
    `--etcd-certfile=${etcdTls.cert}`,
    `--etcd-keyfile=${etcdTls.key}`,
    `--service-account-key-file=${serving.key}`,
    `--service-account-signing-key-file=${serving.key}`,
    '--service-account-issuer=https://kubernetes.default.svc',
  ]);
  return { daemon, admin };
}

/** Runs a real manifest's command, with the real program in place of its image. */
function staticPod(machine, file, binary) {
  const manifest = readFileSync(machine.path(file), 'utf8');
  const daemon = machine.supervise(file, [binary, ...parse(manifest).spec.containers[0].command.slice(1)]);
  write(machine.path(file), manifest, 0o600);
  return daemon;
}

export async function kubeadm(machine) {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: OWN },
      nodeRegistration: { name: 'node', criSocket: 'unix:///none' },
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: 'v1.34.0',
      etcd: { local: { imageTag: '3.5.16-0' } },
    },
  ];
  write(machine.path('kubeadm.yaml'), documents.map((document) => JSON.stringify(document)).join('\n---\n'));
  for (const phase of [
    'certs all',
    'kubeconfig admin',
    'kubeconfig super-admin',
    'etcd local',
    'control-plane all',
  ]) {
    await machine.run(
      await program('kubeadm'),
      'init',
      'phase',
      ...phase.split(' '),
      '--config=kubeadm.yaml',
    );
  }
  return {
    etcd: staticPod(machine, '/etc/kubernetes/manifests/etcd.yaml', await etcdBinary('3.5')),
    api: staticPod(machine, '/etc/kubernetes/manifests/kube-apiserver.yaml', await program('kube-apiserver')),
  };
}

/** kOps's health-check sidecar: cleartext on 3990, passed on to the API server with a client certificate. */
const SIDECAR = `
const [ca, cert, key] = process.argv.slice(1).map((path) => fs.readFileSync(path));
http.createServer((request, response) => {
  https.get('https://127.0.0.1' + request.url, { ca, cert, key, agent: false }, (reply) => reply.pipe(response.writeHead(reply.statusCode)))
    .on('error', () => response.writeHead(502).end());
}).listen(3990);
`;

export async function kops(machine, extraClusters) {
  const shared = createAuthority(machine.path('etcd-clients-ca'));
  const cilium = createAuthority(machine.path('etcd-clients-ca-cilium'));
  const etcdTls = shared.issue(machine.path('client'), { commonName: 'kube-apiserver' });
  const srv = '/srv/kubernetes/kube-apiserver';
  install(machine, etcdTls, {
    ca: `${srv}/etcd-ca.crt`,
    cert: `${srv}/etcd-client.crt`,
    key: `${srv}/etcd-client.key`,
  });
  if (extraClusters.includes('cilium')) {
    const pki = '/etc/kubernetes/pki/cilium';
    install(machine, cilium.issue(machine.path('cilium'), { commonName: 'cilium' }), {
      ca: `${pki}/etcd-ca.crt`,
      cert: `${pki}/etcd-client-cilium.crt`,
      key: `${pki}/etcd-client-cilium.key`,
    });
  }

  const ports = { main: [4001, 2380], events: [4002, 2381], cilium: [4003, 2382], leases: [4004, 2383] };
  for (const name of ['main', 'events', ...extraClusters]) {
    await etcdPair(machine, {
      file: `/etc/kubernetes/manifests/etcd-${name}-control-plane-us-east-1a.manifest`,
      client: ports[name][0],
      peer: ports[name][1],
      authority: name === 'cilium' ? cilium : shared,
      hosts: () => ['etcd-a.internal.cluster.invalid', '127.0.0.1'],
    });
  }
  for (const pod of ['kube-controller-manager', 'kube-scheduler', 'kube-proxy'])
    write(machine.path(`/etc/kubernetes/manifests/${pod}.manifest`), '');
  const file = '/etc/kubernetes/manifests/kube-apiserver.manifest';
  const { daemon, admin } = await apiServer(machine, {
    file,
    port: 443,
    etcdPort: 4001,
    etcdTls,
    kubeconfig: '/var/lib/kubectl/kubeconfig',
  });
  machine.supervise(file, [process.execPath, '-e', SIDECAR, admin.ca, admin.cert, admin.key]);
  return { api: daemon };
}

const unitFile = (unit) => `/units/${unit}.active`;

/** A service manager's part: a unit runs, and is restarted, while its file is there. */
export const SYSTEMCTL = `
[ -e "units/$3.known" ] || [ -e "units/$3.active" ] || { echo "Unit $3 not loaded." >&2; exit 5; }
touch "units/$3.known"
case $1 in stop) rm -f "units/$3.active" ;; disable) touch "units/$3.disabled" ;; *) exit 1 ;; esac`;

export async function rancher(machine, name) {
  const authority = createAuthority(machine.path('etcd-server-ca'));
  const etcdTls = authority.issue(machine.path('client'), { commonName: 'etcd-client' });
  const folder = `/var/lib/rancher/${name}/server/tls/etcd`;
  install(machine, etcdTls, {
    ca: `${folder}/server-ca.crt`,
    cert: `${folder}/client.crt`,
    key: `${folder}/client.key`,
  });

  const fileOf = (pod) =>
    name === 'k3s' ? unitFile('k3s.service') : `/var/lib/rancher/rke2/agent/pod-manifests/${pod}.yaml`;
  if (name === 'rke2') {
    for (const pod of ['kube-controller-manager', 'kube-scheduler', 'cloud-controller-manager', 'kube-proxy'])
      write(machine.path(fileOf(pod)), '');
    write(machine.path(unitFile('rke2-server.service')), '');
    write(
      machine.path('/var/lib/rancher/rke2/bin/kubectl'),
      `#!/bin/sh\nexec '${await program('kubectl')}' "$@"\n`,
      0o755,
    );
  }
  const etcd = await etcdPair(machine, {
    file: fileOf('etcd'),
    client: 2379,
    peer: 2380,
    authority,
    hosts: (address) => ['127.0.0.1', address],
    ownFlags: ['--listen-client-http-urls=https://127.0.0.1:2382'],
  });
  const kubeconfig = `/etc/rancher/${name}/${name}.yaml`;
  const { daemon } = await apiServer(machine, {
    file: fileOf('kube-apiserver'),
    port: 6443,
    etcdPort: 2379,
    etcdTls,
    kubeconfig,
  });
  return { etcd, api: daemon };
}

export async function systemd(machine) {
  return { etcd: await etcdPair(machine, { file: unitFile('etcd.service'), client: 2379, peer: 2380 }) };
}
