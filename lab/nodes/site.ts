import { randomBytes } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, statfsSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { program } from '../programs';
import { isExecutable, onPath } from '../programs/sources';
import { prepareApiServers, type ApiServerSettings } from './api-server';
import { EtcdClients } from './etcd-clients';
import { PATHS } from './layout';
import { ADDRESSES, Network } from './network';
import { createAuthority, type Authority, type TlsFiles } from './pki';
import { Processes } from './processes';
import type { NodesOptions } from './types';

export interface ClusterPorts {
  name: string;
  client: number;
  peer: number;
}

/** What all the nodes of a lab share. */
export interface Site {
  options: NodesOptions;
  network: Network;
  processes: Processes;
  /** The files that every node starts with. */
  image: string;
  tls: TlsFiles;
  clients: EtcdClients;
  clusters: ClusterPorts[];
  /** Gives this lab's clusters ids of their own. */
  clusterToken: string;
  apiServer: ApiServerSettings | undefined;
  /** Holds etcd's data. */
  disks: string;
  /** The nodes' PATH. */
  tools: string;
}

const SHARED_MEMORY = '/dev/shm';
const ROOM_FOR_DATA = 4 * 2 ** 30;

/** All members share one disk here, where one slow fsync would hold them all up and cause an election. */
function fastStorage(): string | undefined {
  try {
    const { bavail, bsize } = statfsSync(SHARED_MEMORY);
    return bavail * bsize >= ROOM_FOR_DATA ? mkdtempSync(join(SHARED_MEMORY, 'etcd-handover-')) : undefined;
  } catch {
    return undefined;
  }
}

/** This machine's basic programs, less etcd's own tools, which real nodes often lack, and its service manager. */
function linkTools(folder: string, kubectl: string | undefined): string {
  const curl = onPath('curl');
  if (!curl) throw new Error("The lab's nodes need curl, built with HTTP/2. Install it and put it on PATH.");
  const paths = new Map<string, string>();
  for (const source of ['/bin', '/usr/bin', dirname(curl)]) {
    const names = readdirSync(source).filter((name) => !/^(etcd|kube|systemctl$)/.test(name));
    for (const name of names) paths.set(name, join(source, name));
  }
  if (kubectl) paths.set('kubectl', kubectl);
  mkdirSync(folder, { recursive: true });
  for (const [name, path] of paths) if (isExecutable(path)) symlinkSync(path, join(folder, name));
  return folder;
}

/** One certificate serves all nodes: issuing one at each launch would stall the load that this process makes. */
function bakeImage(folder: string, authority: Authority): string {
  // Peers check a certificate against the address that a connection comes from, which is 127.0.0.1.
  const hosts = [...ADDRESSES, '127.0.0.1', 'localhost'];
  authority.issue(join(folder, PATHS.serverIdentity), { commonName: 'node', hosts });
  authority.issue(join(folder, PATHS.clientIdentity), { commonName: 'kube-etcd-healthcheck-client' });
  copyFileSync(authority.ca, join(folder, PATHS.ca));
  for (const path of [PATHS.logs, PATHS.temporary]) mkdirSync(join(folder, path), { recursive: true });
  return folder;
}

export async function createSite(options: NodesOptions): Promise<Site> {
  const { directory } = options;
  const network = await Network.create();
  const tools = linkTools(join(directory, 'tools'), options.apiserver ? await program('kubectl') : undefined);
  const pki = join(directory, 'pki');
  const authority = createAuthority(pki);
  const tls = authority.issue(join(pki, 'client'), { commonName: 'root' });
  const apiServer = options.apiserver ? await prepareApiServers(pki, await network.reservePort()) : undefined;

  const clusters: ClusterPorts[] = [];
  for (const name of options.clusters ?? ['main']) {
    clusters.push({ name, client: await network.reservePort(), peer: await network.reservePort() });
  }
  const disks = fastStorage() ?? join(directory, 'disks');
  return {
    options,
    network,
    processes: new Processes(disks),
    image: bakeImage(join(directory, 'image'), authority),
    tls,
    clients: new EtcdClients(tls),
    clusters,
    clusterToken: randomBytes(8).toString('hex'),
    apiServer,
    disks,
    tools,
  };
}
