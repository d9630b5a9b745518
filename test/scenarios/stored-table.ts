import assert from 'node:assert/strict';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import type { Item, Table } from '../../lambdas/aws/table';
import type { Lab } from '../../lab/lab';
import { EtcdClients } from '../../lab/nodes/etcd-clients';
import { nodeName } from '../../lab/nodes/types';

/** A table's items as they were stored, and what is needed to carry them into another lab. */
interface Snapshot {
  takenAt: number;
  /** By role: what named that instance in the lab where the snapshot was taken. */
  names: Record<string, Record<string, string>>;
  items: Item[];
}

export function tableOf(lab: Lab): Table {
  const { aws } = lab;
  const [, name] = Object.entries(lab.outputs()).find(([key]) => key.includes('TableName'))!;
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
  return { name, client: new DynamoDBClient({ endpoint: aws.endpoint, region: aws.region, credentials }) };
}

/** `roles` gives each role's instance. */
export async function namesIn(lab: Lab, roles: Record<string, string>): Promise<Snapshot['names']> {
  const clients = new EtcdClients(lab.nodes.tls);
  const namesOf = async (instanceId: string) => {
    const { address, launchedAt } = lab.aws.autoScaling.instances.get(instanceId)!;
    const { clientUrl, peerUrl } = lab.nodes.list().find((n) => n.instanceId === instanceId)!.etcd.main!;
    const header = await clients.read(clientUrl, 5000);
    return {
      instanceId,
      address,
      hostname: nodeName(address),
      peerUrl,
      member: BigInt(header.member_id).toString(16),
      cluster: BigInt(header.cluster_id).toString(16),
      launchedAt: String(launchedAt),
    };
  };
  const entries = Object.entries(roles).map(async ([role, id]) => [role, await namesOf(id)] as const);
  return Object.fromEntries(await Promise.all(entries).finally(() => clients.close()));
}

/** Writes the items as if they had just been stored in this lab. It works on their text, and so knows no format. */
export async function restore(table: Table, snapshot: Snapshot, names: Snapshot['names']): Promise<void> {
  const renamed = new Map<string, string>();
  for (const [role, old] of Object.entries(snapshot.names)) {
    for (const [kind, name] of Object.entries(old)) {
      const now = names[role]?.[kind];
      assert(now, `This lab has no ${kind} for ${role}`);
      renamed.set(name, now);
    }
  }
  const shift = Date.now() - snapshot.takenAt;
  const known = [...renamed.keys()].map((name) => name.replaceAll('.', '\\.'));
  // One pass, since one instance's new address may be another's old one. Thirteen digits are a time.
  const text = JSON.stringify(snapshot.items).replace(
    new RegExp(`\\b(${known.join('|')}|\\d{13})\\b`, 'g'),
    (found) => renamed.get(found) ?? String(Number(found) + shift),
  );
  for (const Item of JSON.parse(text) as Item[]) {
    await table.client.send(new PutItemCommand({ TableName: table.name, Item }));
  }
}
