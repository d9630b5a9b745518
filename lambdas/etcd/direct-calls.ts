import { noop } from 'cockatiel';
import { Etcd3 } from 'etcd3';
import type { Change, Outcome } from '../core/command';
import type { Config } from '../config';
import { messageOf } from '../core/errors';
import type { Probe } from '../core/observation';
import type { Credentials } from './direct-secret';
import { alarmsReply, membersReply, statusReply } from './messages';
import { outcomeOfError } from './refusals';

export type Cluster = Config['clusters'][number];
type EtcdChange = Extract<Change, { member: string }>;

const PROBE_MILLISECONDS = 2500;
const CHANGE_MILLISECONDS = 8000;

/** grpc-js says these of a call that never left it. */
const NEVER_SENT = /No connection established|Waiting for LB pick/;
const UNREACHABLE = /ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|DEADLINE_EXCEEDED/;

export const probeMember = (cluster: Cluster, address: string, credentials: Credentials): Promise<Probe> =>
  withClient(cluster, address, credentials, probe).catch(noAnswer);

export async function changeMember(
  cluster: Cluster,
  change: EtcdChange,
  credentials: Credentials,
): Promise<Outcome> {
  try {
    await withClient(cluster, change.through ?? change.on.address, credentials, (etcd) => call(etcd, change));
    return { status: 'done', detail: 'etcd confirmed it' };
  } catch (error) {
    const detail = messageOf(error);
    return NEVER_SENT.test(detail) ? { status: 'failed', detail } : outcomeOfError(change.verb, detail);
  }
}

/** A client lives for one use: a frozen Lambda's connections die, and a refused one would back off. */
async function withClient<T>(
  cluster: Cluster,
  address: string,
  credentials: Credentials,
  use: (etcd: Etcd3) => Promise<T>,
): Promise<T> {
  const secure = cluster.scheme === 'https';
  const etcd = new Etcd3({
    hosts: `${cluster.scheme}://${address}:${cluster.port}`,
    credentials: secure ? credentials : undefined,
    faultHandling: { global: noop, host: () => noop },
    grpcOptions: {
      'grpc.enable_retries': 0,
      'grpc.enable_http_proxy': 0,
      'grpc.use_local_subchannel_pool': 1,
      ...(secure && cluster.tlsName && { 'grpc.ssl_target_name_override': cluster.tlsName }),
    },
  });
  try {
    return await use(etcd);
  } finally {
    etcd.close();
  }
}

/** gRPC measures a deadline by the system's clock. */
const within = (milliseconds: number) => ({ deadline: Date.now() + milliseconds });

function call(etcd: Etcd3, change: EtcdChange): Promise<unknown> {
  const id = BigInt(`0x${change.member}`).toString();
  return change.verb === 'move-leader'
    ? etcd.maintenance.moveLeader({ targetID: id }, within(CHANGE_MILLISECONDS))
    : etcd.cluster.memberRemove({ ID: id }, within(CHANGE_MILLISECONDS));
}

async function probe(etcd: Etcd3): Promise<Probe> {
  const soon = () => within(PROBE_MILLISECONDS);
  const read = await etcd.kv.range({ key: Buffer.from('x'), count_only: true }, soon()).then(
    () => true,
    (error: unknown) => {
      if (NEVER_SENT.test(messageOf(error))) throw error;
      return false;
    },
  );
  const [members, alarms] = await Promise.all([
    etcd.cluster.memberList({}, soon()).then((reply) => membersReply.safeParse(reply).data, nothing),
    etcd.maintenance.alarm({}, soon()).then((reply) => alarmsReply.safeParse(reply).data, nothing),
  ]);
  try {
    const status = statusReply.safeParse(await etcd.maintenance.status(soon())).data;
    if (!status) return { reached: false, why: 'error', detail: 'the status reply does not decode' };
    return { reached: true, status, read, ...(members && { members }), ...(alarms && { alarms }) };
  } catch (error) {
    // Whatever answered one of the calls is not down.
    return read || members ? { reached: false, why: 'error', detail: messageOf(error) } : noAnswer(error);
  }
}

const nothing = () => undefined;

function noAnswer(error: unknown): Probe {
  const detail = messageOf(error).trim();
  return { reached: false, why: UNREACHABLE.test(detail) ? 'unreachable' : 'error', detail };
}
