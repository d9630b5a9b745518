import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import type { Processes } from '../processes';
import { retry } from '../wait';
import { isIsolated } from './isolate';

export const GATEWAY = '10.77.0.1';
export const API_PORT = 6443;
const BRIDGE = 'nodes';
const ADDRESSES = Array.from({ length: 200 }, (_, i) => `10.77.0.${10 + i}`);

export const run = async ([command, ...args]: string[], seconds = 30): Promise<string> =>
  (await promisify(execFile)(command!, args, { timeout: seconds * 1000, maxBuffer: 16 << 20 })).stdout;

const ip = (words: string) => run(['ip', ...words.split(' ')]);
const cableOf = (address: string) => `node${address.split('.').at(-1)}`;

/** Like a Network Load Balancer, it retries nothing, and leaves open connections alone when a target goes. */
const haproxyConfig = (socket: string) => `\
global
  maxconn 2000
  stats socket ${socket} level admin
listen api
  mode tcp
  bind ${GATEWAY}:${API_PORT}
  balance roundrobin
  retries 0
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  option httpchk GET /readyz
  default-server disabled check check-ssl verify none inter 2s fall 2 rise 2
${ADDRESSES.map((address) => `  server ${address} ${address}:${API_PORT}\n`).join('')}`;

/** The nodes' subnet, which has no route out, and the balancer in front of their API servers. */
export class Network {
  private readonly free = [...ADDRESSES];

  private constructor(private readonly adminSocket: string) {}

  static async create(processes: Processes, image: string, directory: string): Promise<Network> {
    if (!isIsolated() || Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
      throw new Error('Real nodes need a network namespace to themselves. Call isolate() first.');
    }
    await ip(`link add ${BRIDGE} up type bridge`);
    await ip(`address add ${GATEWAY}/24 dev ${BRIDGE}`);
    // A new namespace inherits the host's setting, and would send a node's strays back to the bridge.
    writeFileSync('/proc/sys/net/ipv4/ip_forward', '0');

    const folder = join(directory, 'balancer');
    mkdirSync(folder);
    writeFileSync(join(folder, 'haproxy.cfg'), haproxyConfig('/mnt/admin'));
    const script = 'mount --bind "$1" "$2/mnt" && exec chroot "$2" haproxy -db -f /mnt/haproxy.cfg';
    const args = ['--pdeathsig=KILL', 'unshare', '--mount', 'sh', '-c', script, 'sh', folder, image];
    processes.start('setpriv', args, join(folder, 'log'), { PATH: `${process.env.PATH}:/usr/sbin` });

    const network = new Network(join(folder, 'admin'));
    await retry('the balancer', { seconds: 30, everyMs: 50 }, () => network.tellBalancer('show info'));
    return network;
  }

  /** The address that has been free for longest. */
  takeAddress(): string {
    const address = this.free.shift();
    if (!address) throw new Error(`The lab has room for ${ADDRESSES.length} real nodes at a time`);
    return address;
  }

  releaseAddress(address: string): void {
    this.free.push(address);
  }

  /** Connects the network namespace of that process. */
  async plugIn(address: string, pid: number): Promise<void> {
    await ip(`link add ${cableOf(address)} up master ${BRIDGE} type veth peer name eth0 netns ${pid}`);
    const script = `ip link set lo up; ip link set eth0 up; ip address add ${address}/24 dev eth0
      ip route add default via ${GATEWAY}; echo 1 >/proc/sys/net/ipv4/ip_forward`;
    await run(['nsenter', `--target=${pid}`, '--net', 'sh', '-ec', script]);
  }

  /** A machine that loses power closes no connection, so this comes before its processes end. */
  async unplug(address: string): Promise<void> {
    await ip(`link delete ${cableOf(address)}`).catch(() => undefined);
  }

  /** A new target gets connections only once it has passed its health checks. */
  async setTarget(address: string, registered: boolean): Promise<void> {
    const set = `set server api/${address}`;
    await this.tellBalancer(registered ? `${set} state ready; ${set} health down` : `${set} state maint`);
  }

  async close(): Promise<void> {
    await ip(`link delete ${BRIDGE}`);
  }

  private tellBalancer(command: string): Promise<string> {
    const socket = connect({ path: this.adminSocket, signal: AbortSignal.timeout(5000) });
    socket.write(`${command}\n`);
    return text(socket);
  }
}
