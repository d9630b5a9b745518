import type { ClusterRecord, RunRecord } from './record';

const inEachCluster = (check: (cluster: ClusterRecord, run: RunRecord) => string[]) => (run: RunRecord) =>
  run.clusters.flatMap((cluster) => check(cluster, run).map((breach) => `${cluster.name}: ${breach}`));

const when = (broken: boolean, breach: string): string[] => (broken ? [breach] : []);

/** What a roll promises. Each check gives the ways in which the run broke that promise. */
const PROMISES = {
  'every instance is new': ({ before, after }: RunRecord) =>
    after.filter((id) => before.includes(id)).map((id) => `${id} is still there`),

  'the members are exactly the running nodes': inEachCluster(({ members, membersBefore }, run) => [
    ...members.flatMap(({ id, voter, instanceId }) => [
      ...when(!instanceId, `member ${id} is dead`),
      ...when(!voter, `member ${id} does not vote`),
    ]),
    ...run.after.flatMap((id) => when(!members.some((m) => m.instanceId === id), `${id} is no member`)),
    ...membersBefore.flatMap((id) =>
      when(run.identity === 'keep' && !members.some((m) => m.id === id), `member ${id} was not kept`),
    ),
  ]),

  'a hook held every instance that went': inEachCluster(({ hookEndings }, { poweredOff }) =>
    poweredOff.flatMap((id) =>
      when(!hookEndings.some(({ instanceId }) => instanceId === id), `${id} went without a hook`),
    ),
  ),

  'no hook ended early': inEachCluster(({ hookEndings }, { identity }) =>
    hookEndings.flatMap(({ instanceId, stillMember, stillLeader, healthyVoters, wanted }) => {
      const needed = identity === 'keep' ? wanted - 1 : wanted;
      return [
        ...when(stillLeader, `${instanceId} was let go while it led`),
        ...when(stillMember && identity === 'replace', `${instanceId} was let go while it was a member`),
        ...when(healthyVoters < needed, `${instanceId} was let go with ${healthyVoters} of ${needed} voters`),
      ];
    }),
  ),

  'no acknowledged write is lost': ({ load }: RunRecord) => [
    ...when(load.acknowledged === 0, 'no write was acknowledged'),
    ...when(load.lost > 0, `${load.lost} of ${load.acknowledged} writes are lost`),
  ],

  'quorum held': inEachCluster(({ secondsWithoutQuorum: seconds }) =>
    when(seconds > 0, `no quorum for ${seconds.toFixed(1)} s`),
  ),

  'leadership left only leaving nodes': inEachCluster(({ leaderChanges }) =>
    leaderChanges.flatMap(({ from, to, fromLeaver }) =>
      when(!fromLeaver, `leadership went to ${to} from ${from}, which was staying`),
    ),
  ),

  'no election by timeout': inEachCluster(({ leaderChanges }) =>
    leaderChanges.flatMap(({ to, how }) => when(how === 'timeout', `${to} was elected after a timeout`)),
  ),

  'API servers stopped before their members went': inEachCluster(({ removals }) =>
    removals.flatMap(({ instanceId, apiServerRunning }) =>
      when(apiServerRunning === true, `the API server of ${instanceId} outlived its member`),
    ),
  ),
};

export type PromiseName = keyof typeof PROMISES;
export const PROMISE_NAMES = Object.keys(PROMISES) as PromiseName[];

/** The promises that the run broke, each with the evidence. `waived` are those that do not apply to it. */
export function brokenPromises(
  run: RunRecord,
  ...waived: PromiseName[]
): Partial<Record<PromiseName, string[]>> {
  const verdicts = PROMISE_NAMES.filter((name) => !waived.includes(name)).map(
    (name) => [name, PROMISES[name](run)] as const,
  );
  return Object.fromEntries(verdicts.filter(([, breaches]) => breaches.length > 0));
}
