import type { Change } from '../command';
import type { Handover } from '../stored';
import {
  clusterOf,
  describeMember,
  isReliable,
  leads,
  peersOf,
  type Node,
  type Situation,
} from '../situation';
import { duration, lasted, MINUTE, PATIENCE } from '../time';
import {
  addressOf,
  attempt,
  complete,
  note,
  timesTried,
  wait,
  type Decision,
  type Proposals,
} from './decision';
import { moveLeadershipAnywhere } from './leadership';
import { isNearCap, readinessOf } from './readiness';
import { removeMember } from './removal';

/** A handover that is blocked for this long is called off. Shorter would restart API servers for every blip. */
const CALL_OFF_AFTER = MINUTE;

/** Steps 2 to 4 for one leaver whose members may be voting. Returns whether one is under way. */
export function* handOver(situation: Situation): Generator<Decision, boolean> {
  const ledBy = (node: Node) => node.members.filter((member) => leads(situation, member)).length;
  const queue = situation.nodes
    .filter((node) => (node.phase === 'waiting' || node.preparing) && !node.gone && node.members.length > 0)
    .sort(
      (a, b) =>
        Number(!a.record.handover) - Number(!b.record.handover) ||
        ledBy(a) - ledBy(b) ||
        (a.record.departure?.since ?? Infinity) - (b.record.departure?.since ?? Infinity),
    )
    .map((node) => ({ node, ...readinessOf(situation, node) }));

  const ready = queue.find(({ ground }) => ground !== undefined);
  for (const node of situation.nodes) {
    if (node !== ready?.node) yield* callOff(situation, node);
  }
  if (ready) yield nextStep(situation, ready.node, ready.ground!);
  yield* queue.flatMap(({ objection }) => objection ?? []);
  return ready !== undefined;
}

function nextStep(situation: Situation, node: Node, ground: string): Decision {
  const { config } = situation;
  const { handover } = node.record;

  const leaderless = node.members.find((member) => !clusterOf(situation, member).leader);
  // safety: nobody goes while it is unclear who leads
  if (leaderless)
    return wait('cluster-changing', node, `The members of ${leaderless.cluster} disagree on who leads.`);
  const leader = node.members.find(
    (member) => leads(situation, member) && peersOf(situation, member).length > 0,
  );
  // safety: leadership leaves before the node does
  if (leader) return moveLeadershipAnywhere(situation, leader);
  if (!handover || handover.calledOff)
    return note({ note: 'begin' }, node, `${node.id} goes next: ${ground}.`);

  const backup = backUp(situation, node, handover);
  // safety: the user's backup comes before the removal
  if (backup) return backup;
  const outOfService = takeOutOfService(situation, node, handover);
  // safety: the API server stops before its member goes
  if (outOfService) return outOfService;

  if (config.identity === 'replace') return removeMember(situation, node.members[0]!, ground);
  if (node.held)
    return complete(node, config.hookName, 'handed-over', `Letting ${node.id} go, member intact: ${ground}.`);
  if (node.preparing && handover.preparedAt === undefined) {
    const request = situation.requests.find(
      (asked) => asked.kind === 'prepare' && asked.instanceId === node.id,
    );
    return {
      ...note({ note: 'prepared' }, node, `${node.id} is ready to be terminated.`),
      requestId: request?.id,
    };
  }
  return wait('leaving-soon', node, `${node.id} is out of service, and ready to be terminated.`);
}

function backUp(situation: Situation, node: Node, { steps }: Handover): Decision | undefined {
  const { beforeRemoveCommand, identity } = situation.config;
  const due = beforeRemoveCommand !== undefined && identity === 'replace' && steps.backup?.state !== 'done';
  // Near the cap the node is lost with or without a backup, so one failure is the end of trying.
  if (!due || (steps.backup && isNearCap(situation, node))) return undefined;

  const others = peersOf(situation, node.members[0]!).filter(isReliable);
  const managed = others.flatMap((peer) => peer.node ?? []);
  // Where the cluster moves to voters that we do not manage, in the end only the leaver can run it.
  const hosts = (managed.length > 0 ? managed : [node]).filter(({ answer }) => answer);
  if (hosts.length === 0 && isNearCap(situation, node)) return undefined;
  const staying = hosts.filter(({ leaving }) => !leaving);
  const ways = (staying.length > 0 ? staying : hosts).map((host): Change => ({
    verb: 'backup',
    on: addressOf(host),
  }));
  return attempt(situation, node, ways, ({ on }) => `Running beforeRemoveCommand on ${on.instanceId}.`);
}

/** Step 3. */
function takeOutOfService(
  situation: Situation,
  node: Node,
  { since, steps }: Handover,
): Decision | undefined {
  const { config, now } = situation;
  // Stopping an API server that shares etcd's process is losing a voter, so that one stops after the removal.
  const separate = config.apiServer.kind === 'static-pod' || config.apiServer.kind === 'unit';
  const wanted = { drain: config.drain, 'stop-api': separate && config.transport === 'ssm' };
  const step = (['drain', 'stop-api'] as const).find((verb) => {
    const state = steps[verb]?.state;
    // It has been started again, by somebody or by a new root volume.
    if (verb === 'stop-api' && state === 'done' && node.answer?.api === 'ready') return true;
    // A drain that ran out of time has had its chance.
    return (
      wanted[verb] && state !== 'done' && state !== 'skipped' && !(verb === 'drain' && state === 'failed')
    );
  });
  if (!step) return undefined;

  const earlier = [steps.backup, step === 'stop-api' ? steps.drain : undefined];
  const begun = Math.max(since, ...earlier.map((done) => (done && done.state !== 'skipped' ? done.at : 0)));
  const change: Change = { verb: step, on: addressOf(node) };
  // Time in which we did not try, because we were paused or not running, is no reason to skip.
  const hopeless = node.answer
    ? timesTried(situation, change) >= 2
    : lasted(node.record.silentSince, PATIENCE, now);
  if (node.off || (hopeless && lasted(begun, PATIENCE, now))) {
    const why = node.off ? 'it is not running' : `it could not be done in ${duration(PATIENCE)}`;
    return note({ note: 'skip', step }, node, `Skipping ${step} on ${node.id}: ${why}.`);
  }
  if (!node.answer) {
    const message = `${node.id} does not answer (${node.silence}). ${step} is skipped after ${duration(PATIENCE)}.`;
    return wait('node-unreachable', node, message);
  }
  const what = step === 'drain' ? `Draining ${node.id}.` : `Stopping the API server on ${node.id}.`;
  return attempt(situation, node, [change], () => what);
}

/** Undoes step 3 on a node whose member is, after all, staying for now. */
function* callOff(situation: Situation, node: Node): Proposals {
  const { handover, departure } = node.record;
  if (!handover || node.members.length === 0 || node.off) return;
  // It is about to stop, or its hook is about to open.
  if (node.phase === 'released' || node.phase === 'draining') return;
  if (!handover.calledOff && (node.phase === 'waiting' || node.preparing)) {
    const lastStep = Math.max(handover.since, ...Object.values(handover.steps).map(({ at }) => at));
    if (departure?.releasedAt !== undefined || !lasted(lastStep, CALL_OFF_AFTER, situation.now)) return;
  }

  const why = `${describeMember(node.members[0]!)} stays for now`;
  const wasSent = (step: 'drain' | 'stop-api') => handover.steps[step] && handover.steps[step].sent !== false;
  const verb = wasSent('stop-api') ? 'start-api' : wasSent('drain') ? 'uncordon' : undefined;
  if (!verb) yield note({ note: 'call-off' }, node, `The handover of ${node.id} is called off: ${why}.`);
  else if (node.answer) {
    yield attempt(
      situation,
      node,
      [{ verb, on: addressOf(node) }],
      () => `Undoing step 3 on ${node.id} (${verb}): ${why}.`,
    );
  } else yield wait('node-unreachable', node, `Step 3 is to be undone on ${node.id}, which does not answer.`);
}
