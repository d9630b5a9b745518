import { z } from 'zod';
import type { MemberState } from '../state';
import { showsNoEtcd } from './probes';
import { isProvedBlank, membersOf } from './terms';
import type { Answered, EtcdMember, Instance, View } from './types';

export const hostsOf = (peerUrls: string[]): string[] =>
  peerUrls.flatMap((url) => URL.parse(url)?.hostname.toLowerCase() || []);

export const isIpv4 = (host: string): boolean => z.regexes.ipv4.test(host);

/** Whole strings are compared: 10.0.1.1 is not 10.0.1.11. */
export const isAt = ({ record }: Instance, hosts: string[]): boolean =>
  hosts.some((host) => host === record.address || record.aliases.includes(host));

type Mapping = Pick<EtcdMember, 'instance' | 'candidates'>;
type Context = Pick<View, 'instances' | 'observation' | 'config'>;

export function mapMember(record: MemberState, answers: Answered[], context: Context): Mapping {
  const candidates = bestMatches(record, answers, context);
  const [instance, other] = candidates;
  // B dies, we read the groups, D launches at B's address and joins. D's member must not be taken for B's.
  const isNew =
    (record.seenAt ?? 0) > context.observation.startedAt && answers.every(({ through }) => through);
  return other || (instance?.mayTerminate && isNew) ? { candidates } : { instance, candidates: [] };
}

/** Whose member is this? Where it answers comes first, then what we knew, then its peer address. */
function bestMatches(record: MemberState, answers: Answered[], { instances, config }: Context): Instance[] {
  const answersAt = [...new Set(answers.flatMap(({ at }) => at ?? []))];
  if (answersAt.length > 0) return answersAt;

  // A machine that has stopped cannot be the one that answers.
  const possible = instances.filter(
    ({ off, machine }) => answers.length === 0 || !off || machine === 'shutting-down',
  );
  const remembered = possible.find(({ id }) => id === record.instanceId);
  if (remembered) return [remembered];

  // A member that appeared after an instance's end belongs to whoever has its address now.
  // A voter that we removed ended then, however late we see its machine go. An unfenced k3s joins again, but a
  // member that we first see once its address is free may as well be another's.
  const endedBefore = ({
    gone,
    stopped,
    listing,
    record: { termination, voted, removed, fence },
  }: Instance) =>
    (voted &&
      removed &&
      (!listing || (gone && (stopped || fence || config.apiServer.kind !== 'with-etcd')))) ||
    (termination && termination.stage !== 'confirmed' && termination.outlivedAt < (record.seenAt ?? 0));
  // One that had run before an instance's launch belongs to whoever had the address then.
  const launchedAfter = ({ record: { launchedAt = 0 } }: Instance) =>
    record.name !== '' && launchedAt > (record.seenAt ?? 0);
  const hosts = hostsOf(record.peerUrls);
  const matches = possible.filter(
    (instance) => !endedBefore(instance) && !launchedAfter(instance) && isAt(instance, hosts),
  );
  // An instance that EC2 cannot describe yet may have been given a dead one's address.
  const unplaced = instances.filter(({ gone, record: { address } }) => !gone && !address);
  return matches[0]?.mayTerminate ? [...matches, ...unplaced] : matches;
}

/** The members that do not map to this instance, and may live on it all the same. */
export const mayLiveOn = (view: View, instance: Instance): EtcdMember[] =>
  isProvedBlank(view, instance)
    ? []
    : membersOf(view).filter((member) => member.instance !== instance && isPossible(view, member, instance));

function isPossible(view: View, member: EtcdMember, instance: Instance): boolean {
  const { record, answer, off, gone } = instance;
  if (member.candidates.length > 0) return member.candidates.includes(instance);
  const own = answer?.clusters[member.cluster]?.local;
  // With `keep` a member whose instance may be off may have come back here, unseen, unless this one has its own.
  if (view.config.identity === 'keep')
    return (
      instance.members.every(({ cluster }) => cluster !== member.cluster) &&
      (member.instance?.machine !== 'running' || member.instance.shuttingDown) &&
      !off &&
      !own?.reached &&
      !showsNoEtcd(view.config, own)
    );
  if (member.instance || record.termination?.stage === 'cleared') return false;

  const placed = record.address !== undefined || gone;
  if (member.routes.length > 0 && placed) return false;
  // A host name that we cannot resolve could be anybody's, and so could any address until we know the instance's.
  if (!member.hosts.every(isIpv4) || !placed || isAt(instance, member.hosts)) return true;
  // Its peer URL may be a secondary address, which EC2 does not tell us. So a running instance must clear itself.
  return instance.leaving && !off && !record.voted && !record.removed && !own?.reached;
}

/** It is sure to run until it has sent its own member's removal, and stopping its etcd then stops no other member. */
export const mayRetireItself = (view: View, instance: Instance): boolean =>
  instance.held &&
  !instance.mayTerminate &&
  instance.members.length === 1 &&
  mayLiveOn(view, instance).length === 0;

/** What names an instance's Node. Its address may be a new node's, and on k3s deleting a Node removes its member. */
export function nodeOf(view: View, { id, gone, record: { address } }: Instance) {
  const reused =
    view.instances.some((other) => other.id !== id && !other.gone && other.record.address === address) ||
    membersOf(view).some(({ hosts }) => hosts.some((host) => host === address));
  const own = reused ? undefined : address;
  return gone ? { instanceId: id, formerAddress: own } : { instanceId: id, address: own };
}
