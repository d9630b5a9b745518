import type { Finding } from './schemas';
import { isHealthy, isStaying, votersOf, type Cluster, type Instance, type View } from '../core/view';
import { describeForeignId, describeMember } from '../core/explain';
import { duration, HOUR, lasted, MINUTE } from '../core/time';
import { healthyVoters, toleranceOf } from './gauges';

/** How long a new instance has to boot and join before anything about it is a finding. */
const BOOT_GRACE = 15 * MINUTE;
const CERTIFICATE_WARNING = 30 * 24 * HOUR;

/** What would stop, or endanger, the next roll. */
export const clusterFindings = (view: View): Finding[] => [
  ...view.instances.flatMap((instance) => [...instanceFindings(view, instance)]),
  ...view.clusters.flatMap((cluster) => [...etcdFindings(view, cluster), ...versionFindings(view, cluster)]),
];

function* instanceFindings({ now, config, clusters }: View, instance: Instance): Iterable<Finding> {
  const { id, record, answer } = instance;
  if (instance.listing?.lifecycleState === 'Terminating:Retained') {
    const fix =
      'Once the cluster is whole without it, run `etcd-handover remove-member` on its member, and terminate it.';
    yield { code: 'instance-retained', message: `${id} was retained when its hook ended.`, fix };
  }
  if (instance.machine !== 'running' || !isStaying(instance)) return;
  const booting = !record.voted && !lasted(record.launchedAt, BOOT_GRACE, now);
  // A newcomer is given time only where other nodes show that the set-up as such works.
  if (booting && (instance.phase !== 'in-service' || clusters.some(({ quorum }) => quorum))) return;

  if (!answer) {
    const fix = 'Run the SSM agent, and give the instance profile AmazonSSMManagedInstanceCore.';
    yield { code: 'ssm-unreachable', message: `${id} does not answer: ${instance.silence}`, fix };
    return;
  }
  for (const [name, { local }] of Object.entries(answer.clusters)) {
    if (local.reached) continue;
    if (local.why === 'missing-file') {
      const fitting = answer.fittingPresets?.filter((preset) => preset !== config.preset) ?? [];
      yield {
        code: 'wrong-preset',
        message: `${id} has no ${local.detail}, which preset ${config.preset} expects for ${name}.`,
        fix:
          fitting.length > 0
            ? `Set preset: ${fitting.join(' or ')}.`
            : 'No preset fits: give the paths under `clusters`.',
      };
    } else if (local.why === 'error') {
      const fix = 'Check the certificates, the scheme and the port, and that curl has HTTP/2.';
      yield {
        code: 'etcd-unreadable',
        message: `${id} cannot talk to its ${name} etcd: ${local.detail}`,
        fix,
      };
    }
  }
  if (answer.api === 'unknown') {
    const fix = 'Check `apiServer`. Where anonymous requests are refused, set apiServer.readyVia: kubectl.';
    yield {
      code: 'api-unreadable',
      message: `The API server on ${id} cannot be asked whether it is ready.`,
      fix,
    };
  }
  if (instance.members.length === 0 && clusters.every(({ quorum }) => quorum)) {
    yield {
      code: 'not-a-member',
      message: `${id} is running but is no member.`,
      fix: 'Join it, or terminate it.',
    };
  }
  if (answer.certificateExpiresAt !== undefined && answer.certificateExpiresAt - now < CERTIFICATE_WARNING) {
    const day = new Date(answer.certificateExpiresAt).toISOString().slice(0, 10);
    const fix = 'Renew it. Without it this node cannot be observed.';
    yield {
      code: 'certificate-expiring',
      message: `The etcd client certificate on ${id} is valid until ${day}.`,
      fix,
    };
  }
}

function* etcdFindings(view: View, cluster: Cluster): Iterable<Finding> {
  const { name } = cluster;
  for (const { instance, clusterId } of cluster.foreign) {
    yield {
      code: 'foreign-cluster',
      message: `${instance.id} answers for ${name} with the id ${describeForeignId(cluster, clusterId)}, and the pinned id is ${cluster.id ?? 'not set'}.`,
      fix: 'Terminate an instance that started a cluster of its own. After a restore, run `etcd-handover adopt`.',
    };
  }
  if (!cluster.quorum) {
    if (view.wanted === 0 && cluster.members.length === 0) return;
    const fix = 'If the nodes answer, see "Recovering from lost quorum" in the runbook.';
    yield { code: 'no-quorum', message: `No member of ${name} was seen to serve a linearizable read.`, fix };
    return;
  }
  for (const { type, memberId } of cluster.alarms ?? []) {
    const fix = 'Cure its cause, then run `etcdctl alarm disarm`.';
    yield { code: 'etcd-alarm', message: `${name} has a ${type} alarm from member ${memberId}.`, fix };
  }
  for (const member of cluster.members.filter((each) => !isHealthy(each))) {
    const message = `${describeMember(member)} ${member.detail}.`;
    if (!member.instance && member.routes.length === 0) {
      const fix = 'If it is dead, remove it with `etcd-handover remove-member`: it blocks every join.';
      yield { code: 'orphan-member', message: `${message} It maps to no managed instance.`, fix };
    } else if (member.instance && !member.instance.leaving && member.instance.record.voted) {
      yield { code: 'member-unhealthy', message, fix: 'Repair it, or terminate its instance.' };
    }
  }
  // A cluster of one or two has no tolerance by design, and a planned handover spends it knowingly.
  const planned = view.instances.some(({ leaving, phase }) => leaving && phase !== 'retained');
  const voters = votersOf(cluster).length;
  if (
    toleranceOf(cluster) === 0 &&
    Math.max(voters, view.wanted) >= 3 &&
    !(planned && healthyVoters(cluster) === voters)
  ) {
    const message = `${name} has ${healthyVoters(cluster)} healthy voter(s) of ${voters}: one more failure ends its quorum.`;
    yield {
      code: 'no-failure-tolerance',
      message,
      fix: 'Bring the missing members back before anything else is changed.',
    };
  }
}

function* versionFindings({ state, instances, config, now }: View, cluster: Cluster): Iterable<Finding> {
  const since = state.clusters[cluster.name]?.mixedVersionsSince;
  const grace = config.stallMinutes * MINUTE;
  const rolling = instances.some(
    ({ held, gated, record }) =>
      held || gated || (!record.termination && !lasted(record.launchedAt, grace, now)),
  );
  if (rolling || !lasted(since, grace, now)) return;
  const who = cluster.members.map(
    (member) => `${member.instance?.id ?? member.id} runs ${member.record.version ?? '?'}`,
  );
  yield {
    code: 'mixed-versions',
    message: `${cluster.name} has run mixed versions for ${duration(now - since!)}, with no roll under way: ${who.join(', ')}.`,
    fix:
      config.identity === 'keep'
        ? 'Finish the upgrade. On kOps, roll etcd-manager first, and change the etcd version second.'
        : 'Finish the roll, with `etcd-handover roll --only-outdated`.',
  };
}
