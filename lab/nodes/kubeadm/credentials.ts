import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createAuthority, type TlsFiles } from '../pki';
import { API_PORT, GATEWAY } from './network';

export interface Credentials {
  /** An etcd client's. */
  tls: TlsFiles;
  /** An admin's, with the balancer as its server. */
  kubeconfig: string;
  /** Verifies the API servers. */
  apiAuthority: Buffer;
  /** For the first node, by path. kubeadm uses the authorities that it finds. */
  authorities: Record<string, string>;
}

/** The lab brings its own authorities, so that it can name its credentials before there is a cluster. */
export function createCredentials(folder: string): Credentials {
  const [api, etcd] = [createAuthority(folder), createAuthority(join(folder, 'etcd'))];
  const admin = api.issue(join(folder, 'admin'), { commonName: 'admin', organization: 'system:masters' });
  const inline = (file: string) => readFileSync(file, 'base64');
  const cluster = {
    server: `https://${GATEWAY}:${API_PORT}`,
    'certificate-authority-data': inline(admin.ca),
  };
  const user = { 'client-certificate-data': inline(admin.cert), 'client-key-data': inline(admin.key) };
  const kubeconfig = join(folder, 'admin.conf');
  const content = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'lab', cluster }],
    users: [{ name: 'admin', user }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'admin' } }],
    'current-context': 'lab',
  };
  writeFileSync(kubeconfig, stringify(content, { lineWidth: 0 }), { mode: 0o600 });

  const files = ['ca.crt', 'ca.key', 'etcd/ca.crt', 'etcd/ca.key'];
  return {
    tls: etcd.issue(join(folder, 'client'), { commonName: 'root' }),
    kubeconfig,
    apiAuthority: readFileSync(api.ca),
    authorities: Object.fromEntries(
      files.map((file) => [`/etc/kubernetes/pki/${file}`, readFileSync(join(folder, file), 'utf8')]),
    ),
  };
}
