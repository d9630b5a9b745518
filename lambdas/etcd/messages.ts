import { z } from 'zod';
import type { EtcdAlarm, Member, Status } from '../core/observation';

/** etcd's replies, with the field names of its rpc.proto and 64-bit numbers as decimal strings. */

const uint64 = z.string().regex(/^\d{1,20}$/);
const hex = (decimal: string) => BigInt(decimal).toString(16);
const id = uint64.refine((decimal) => decimal !== '0', 'an id is never zero').transform(hex);
const count = uint64.transform(Number);
const header = z.object({ cluster_id: id, member_id: id });

export const statusReply = z
  .object({
    header,
    version: z.string().min(1),
    leader: uint64,
    raftIndex: count,
    raftTerm: count,
    raftAppliedIndex: count,
    isLearner: z.boolean(),
  })
  .transform((reply): Status => ({
    clusterId: reply.header.cluster_id,
    memberId: reply.header.member_id,
    version: reply.version,
    ...(reply.leader !== '0' && { leader: hex(reply.leader) }),
    term: reply.raftTerm,
    commitIndex: reply.raftIndex,
    appliedIndex: reply.raftAppliedIndex,
    learner: reply.isLearner,
  }));

export const membersReply = z
  .object({
    members: z
      .array(z.object({ ID: id, name: z.string(), peerURLs: z.array(z.string()), isLearner: z.boolean() }))
      .min(1),
  })
  .transform(({ members }): Member[] =>
    members.map((m) => ({ id: m.ID, name: m.name, peerUrls: m.peerURLs, learner: m.isLearner })),
  );

/** The etcd3 package spells the types `Nospace` and `Corrupt`. A type that is not known here stays a number. */
export const alarmsReply = z
  .object({ alarms: z.array(z.object({ memberID: uint64, alarm: z.union([z.string(), z.int()]) })) })
  .transform(({ alarms }): EtcdAlarm[] =>
    alarms.map((alarm) => ({ memberId: hex(alarm.memberID), type: String(alarm.alarm).toUpperCase() })),
  );
