import { assess } from '../core/assess';
import { needsPeers, nodesToAsk, peerAddresses } from '../core/assess/attention';
import type { Config } from '../config';
import { isBalanced } from '../core/decide/way-in';
import { messageOf } from '../core/errors';
import type { Group, Observation } from '../core/observation';
import type { Ports, Stored } from '../core/ports';
import type { Situation } from '../core/situation';

export type Known = Pick<Stored, 'memory' | 'control'>;

/** The situation as far as AWS tells it, without asking the nodes. */
export async function lookAtFleet(
  { fleet, clock }: Ports,
  config: Config,
  known: Known,
  seen: { startedAt: number; groups: Group[]; hooks: Observation['hooks'] },
): Promise<Situation> {
  const listed = seen.groups.flatMap(({ instances }) => instances.map(({ id }) => id));
  const ids = new Set([...listed, ...Object.keys(known.memory.instances)]);
  // EC2 fails a whole call over one id that it has forgotten, and "terminated" is final.
  const machines = await fleet.machines([...ids].filter((id) => !known.memory.instances[id]?.cleared));
  return assess({ ...seen, machines }, known, config, clock.now());
}

/** Asks the nodes. They probe one another only while some member goes unheard by its own node. */
export async function lookAtNodes(
  ports: Ports,
  fleetOnly: Situation,
  known: Known,
  withPeers: boolean,
): Promise<Situation> {
  const { config } = fleetOnly;
  const nodes = nodesToAsk(fleetOnly);
  const balanced = await balancerHealth(ports, fleetOnly);
  const ask = async (peers: string[]) => {
    const reports = nodes.length > 0 ? await ports.etcd.observe(nodes, peers) : [];
    return assess({ ...fleetOnly.observation, balanced, reports }, known, config, ports.clock.now());
  };

  const asked = withPeers ? peerAddresses(fleetOnly) : [];
  const situation = await ask(asked);
  const needed = needsPeers(situation) ? peerAddresses(situation) : [];
  const someoneCanRelay = situation.nodes.some(({ answer }) => answer);
  return someoneCanRelay && needed.some((address) => !asked.includes(address)) ? ask(needed) : situation;
}

async function balancerHealth(
  { fleet, telemetry }: Ports,
  situation: Situation,
): Promise<string[] | undefined> {
  const { config, nodes } = situation;
  const matters = config.identity === 'replace' && config.order === 'join-first';
  if (!matters || !nodes.some((node) => node.phase === 'waiting' && isBalanced(node))) return undefined;
  const groups = new Set(nodes.filter(isBalanced).map(({ group }) => group!));
  try {
    return (await Promise.all([...groups].map((group) => fleet.healthyBehindBalancers(group)))).flat();
  } catch (error) {
    telemetry.log('warn', "The load balancers' health could not be read.", { error: messageOf(error) });
    return undefined;
  }
}
