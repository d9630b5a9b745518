import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';

const FIRST = 2;
const LAST = 63;

export const ADDRESSES = Array.from({ length: LAST - FIRST + 1 }, (_, i) => `127.0.0.${FIRST + i}`);

async function listen(host: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).listen(0, host);
  await once(server, 'listening');
  return server;
}

/** Gives each node an address of its own on loopback, and all nodes the same ports. */
export class Network {
  private readonly free = [...ADDRESSES];
  private readonly reservations: Server[] = [];

  static async create(): Promise<Network> {
    try {
      (await listen(`127.0.0.${LAST}`)).close();
    } catch (error) {
      throw new Error(
        `The lab needs the loopback addresses 127.0.0.${FIRST} to 127.0.0.${LAST}. On macOS, add them with:\n` +
          `  for i in $(seq ${FIRST} ${LAST}); do sudo ifconfig lo0 alias 127.0.0.$i up; done`,
        { cause: error },
      );
    }
    return new Network();
  }

  /** The port stays bound on 127.0.0.1, so that another lab, which has the same addresses, cannot pick it. */
  async reservePort(): Promise<number> {
    const server = await listen('127.0.0.1');
    this.reservations.push(server.unref());
    return (server.address() as AddressInfo).port;
  }

  /** The address that has been free for longest. */
  takeAddress(): string {
    const address = this.free.shift();
    if (!address) throw new Error(`The lab has room for ${ADDRESSES.length} nodes and volumes at a time`);
    return address;
  }

  releaseAddress(address: string): void {
    this.free.push(address);
  }

  close(): void {
    for (const server of this.reservations.splice(0)) server.close();
  }
}
