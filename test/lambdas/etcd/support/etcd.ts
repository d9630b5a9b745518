import { join } from 'node:path';
import { startNodes } from '../../../../lab/nodes';
import { EtcdClients } from '../../../../lab/nodes/etcd-clients';
import { scratch } from './script';

/** A healthy cluster of the lab's machines, with a client of its own to check on it. */
export async function startCluster(size, options = {}) {
  const directory = join(scratch(), 'lab');
  const nodes = await startNodes({
    directory,
    founders: size,
    bootSeconds: 0,
    inService: () => true,
    ...options,
  });
  const clients = new EtcdClients(nodes.tls);
  const stop = async () => {
    clients.close();
    await nodes.stop();
  };
  const hosts = Array.from({ length: size }, (_, index) =>
    nodes.powerOn({ instanceId: `i-0000000000000000${index + 1}`, group: 'g' }),
  );
  await nodes.waitUntilHealthy(size).catch(async (error) => {
    await stop();
    throw error;
  });
  const port = nodes.productConfig.clusters[0].port;
  return { nodes, hosts, stop, etcd: (host) => clients.at(`https://${host.address}:${port}`) };
}

export const hex = (decimal) => BigInt(decimal).toString(16);
