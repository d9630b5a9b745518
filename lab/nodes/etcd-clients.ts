import { readFileSync } from 'node:fs';
import { noop, type IPolicy } from 'cockatiel';
import { Etcd3, type IOptions } from 'etcd3';
import type { TlsFiles } from './pki';

export const within = (milliseconds: number) => ({ deadline: Date.now() + milliseconds });

/** The call never reached etcd, so it is safe to make it elsewhere. */
export const neverSent = (error: unknown): boolean =>
  /No connection established|Channel closed before call started/.test((error as Error).message);

/** After a timeout etcd3 drops its connections, and other calls with them. A plain error keeps it from that. */
const keepConnection: IPolicy = {
  ...noop,
  _altReturn: undefined as never,
  execute: (call) =>
    noop.execute(call).catch((error: Error) => {
      throw neverSent(error) ? error : new Error(error.message);
    }),
};

/** One client for each endpoint. None retries, so the caller sees every failure. */
export class EtcdClients {
  private readonly clients = new Map<string, Etcd3>();
  private readonly credentials: IOptions['credentials'];

  constructor(tls: TlsFiles) {
    this.credentials = {
      rootCertificate: readFileSync(tls.ca),
      certChain: readFileSync(tls.cert),
      privateKey: readFileSync(tls.key),
    };
  }

  at(url: string): Etcd3 {
    const client =
      this.clients.get(url) ??
      new Etcd3({
        hosts: url,
        credentials: this.credentials,
        faultHandling: { global: noop, host: () => keepConnection },
        grpcOptions: {
          'grpc.enable_http_proxy': 0,
          // Otherwise a new channel inherits the back-off of one that was refused.
          'grpc.use_local_subchannel_pool': 1,
          // TLS allows no address as a server name.
          'grpc.ssl_target_name_override': 'localhost',
        },
      });
    this.clients.set(url, client);
    return client;
  }

  /** A linearizable read, which takes a quorum. Gives the header of the answer. */
  async read(url: string, milliseconds: number) {
    const probe = { key: Buffer.from('health'), count_only: true };
    return (await this.at(url).kv.range(probe, within(milliseconds))).header;
  }

  async members(url: string, milliseconds: number) {
    return (await this.at(url).cluster.memberList({}, within(milliseconds))).members;
  }

  /** Throws unless the cluster has just `voters` members, each of which is among `running` and serves a read. */
  async assertVoters<T extends { clientUrl: string }>(
    running: T[],
    voters: number,
    name = 'etcd',
  ): Promise<T[]> {
    const serving = new Map<string, T>();
    const reads = running.map(async (each) =>
      serving.set((await this.read(each.clientUrl, 2000)).member_id, each),
    );
    await Promise.allSettled(reads);

    const [any] = serving.values();
    const listed = any ? await this.members(any.clientUrl, 2000) : [];
    const healthy = listed.flatMap(({ ID }) => serving.get(ID) ?? []);
    if (listed.length === voters && healthy.length === voters) return healthy;
    throw new Error(`${healthy.length} of ${listed.length} members of ${name} serve reads`);
  }

  close(): void {
    for (const client of this.clients.values()) client.close();
    this.clients.clear();
  }
}
