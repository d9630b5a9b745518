import { noop } from 'cockatiel';
import { Etcd3 } from 'etcd3';
import { messageOf } from '../aws/errors';
import { runSeconds, type Change, type Order, type Outcome } from '../core/change';
import type { Config } from '../core/config';
import type { NodeAddress, NodeReport, Probe } from '../core/model';
import type { Clock, EtcdAdmin } from '../core/ports';
import { expiryOf } from './certificate';
import { credentialsFrom, type Credentials } from './direct-secret';
import { alarmsReply, membersReply, statusReply } from './messages';
import { outcomeOfError } from './refusals';

type Cluster = Config['clusters'][number];
type EtcdChange = Extract<Change, { member: string }>;

const PROBE_MILLISECONDS = 2500;
const CHANGE_MILLISECONDS = 8000;

/** grpc-js says these of a call that never left it. */
const NEVER_SENT = /No connection established|Waiting for LB pick/;
const UNREACHABLE = /ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|DEADLINE_EXCEEDED/;

/** Reaches etcd from the Lambda itself. It has no shell on the nodes, so it can change nothing but etcd. */
export function directAdmin({ config, clock }: { config: Config; clock: Clock }): EtcdAdmin {
  const loadCredentials = credentialsFrom(config.direct?.secretArn, clock);
  /** The orders that this adapter has run, until none can be asked for again. */
  const outcomes = new Map<string, { expiresAt: number; outcome: Promise<Outcome> }>();

  async function report({ instanceId, address }: NodeAddress, credentials: Credentials): Promise<NodeReport> {
    const clusters = config.clusters.map(async (cluster) => {
      const local = await withClient(cluster, address, credentials, probe).catch(noAnswer);
      return [cluster.name, { local, peers: {} }] as const;
    });
    const certificateExpiresAt = credentials?.certChain && expiryOf(credentials.certChain);
    return {
      answered: true,
      instanceId,
      clusters: Object.fromEntries(await Promise.all(clusters)),
      api: 'none',
      ...(certificateExpiresAt && { certificateExpiresAt }),
    };
  }

  async function run({ change, expiresAt }: Order, credentials: Credentials): Promise<Outcome> {
    if (!('member' in change)) return withoutShell(change, config);
    const cluster = config.clusters.find(({ name }) => name === change.cluster);
    if (!cluster) return { status: 'failed', detail: `the config has no cluster named '${change.cluster}'` };
    if (!/^[0-9a-f]{1,16}$/.test(change.member)) {
      return { status: 'failed', detail: `${JSON.stringify(change.member)} is not a valid member id` };
    }
    const late = clock.now() - expiresAt;
    if (late >= 0) {
      // Nothing records a copy that an earlier Lambda sent, so only time can rule one out.
      const status = late < runSeconds(change.verb, config) * 1000 ? 'unknown' : 'failed';
      return { status, detail: `refused: the order expired ${Math.floor(late / 1000)} s ago` };
    }
    try {
      await withClient(cluster, change.through ?? change.on.address, credentials, (etcd) =>
        call(etcd, change),
      );
      return { status: 'done', detail: 'etcd confirmed it' };
    } catch (error) {
      const detail = messageOf(error);
      return NEVER_SENT.test(detail) ? { status: 'failed', detail } : outcomeOfError(change.verb, detail);
    }
  }

  return {
    observe: (nodes) =>
      loadCredentials().then(
        (credentials) => Promise.all(nodes.map((node) => report(node, credentials))),
        (error) => nodes.map(({ instanceId }) => ({ answered: false, instanceId, detail: messageOf(error) })),
      ),

    async apply(order) {
      let credentials: Credentials;
      const key = JSON.stringify([order.expiresAt, Object.entries(order.change).sort()]);
      try {
        if (!outcomes.has(key)) credentials = await loadCredentials();
      } catch (error) {
        return { status: 'undelivered', detail: messageOf(error) };
      }
      const entry = outcomes.get(key) ?? { expiresAt: order.expiresAt, outcome: run(order, credentials) };
      for (const [old, { expiresAt }] of outcomes) {
        if (expiresAt < clock.now() - 3_600_000) outcomes.delete(old);
      }
      outcomes.set(key, entry);
      return entry.outcome;
    },
  };
}

function withoutShell({ verb }: Change, config: Config): Outcome {
  if ((verb === 'stop-api' || verb === 'start-api') && config.apiServer.kind === 'none') {
    return { status: 'done', detail: 'this node has no API server' };
  }
  return {
    status: 'failed',
    detail: `${verb} needs a shell on the node, which transport: direct does not have`,
  };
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
