import { within } from '../etcd-clients';
import type { Member } from './member';
import { retry } from '../wait';

/** What careful operators put in their nodes' user data and shutdown scripts, when they have no hook. */

const CALL_MS = 3000;
/** etcd refuses a removal for up to 5 s after a member has started. */
const LEAVE_WITHIN_SECONDS = 10;

/** Removes, through the etcd at `url`, each member whose machine is no longer on. */
export async function pruneDeadMembers({ machine }: Member, url: string): Promise<void> {
  const { clients } = machine.site;
  for (const { ID, peerURLs } of await clients.members(url, CALL_MS)) {
    const alive = peerURLs.some((peerUrl) => machine.isOn(peerUrl));
    if (!alive) await clients.at(url).cluster.memberRemove({ ID }, within(CALL_MS));
  }
}

/** Hands leadership to the newest voter, and has that one remove this member. The machine goes off regardless. */
export async function leaveCluster(member: Member, voters: () => Member[]): Promise<void> {
  const { clients } = member.machine.site;
  const own = clients.at(member.clientUrl);
  const leave = async () => {
    const heir = voters().findLast((other) => other !== member);
    if (!heir) throw new Error('it is the last voter');
    const { header, leader } = await own.maintenance.status(within(CALL_MS));
    if (leader === header.member_id) {
      const targetID = (await clients.read(heir.clientUrl, CALL_MS)).member_id;
      await own.maintenance.moveLeader({ targetID }, within(CALL_MS));
    }
    await clients.at(heir.clientUrl).cluster.memberRemove({ ID: header.member_id }, within(CALL_MS));
  };
  await retry('its member to be removed', { seconds: LEAVE_WITHIN_SECONDS }, leave).catch(() => undefined);
}
