import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Root } from 'protobufjs';

/** Replies are encoded from etcd's own rpc.proto, as the etcd3 package ships it. */
const proto = new Root().loadSync(join(require.resolve('etcd3/package.json'), '../proto/rpc.proto'), {
  keepCase: true,
});

export function grpcFrame(name, value) {
  const type = proto.lookupType(`etcdserverpb.${name}`);
  const message = type.encode(type.fromObject(value)).finish();
  const frame = Buffer.concat([Buffer.alloc(5), message]);
  frame.writeUInt32BE(message.length, 1);
  return frame;
}

export const statusFrame = (fields = {}) =>
  grpcFrame('StatusResponse', { header: { cluster_id: '1', member_id: '2' }, version: '3.5.16', ...fields });

/** What the script would print for these lines. */
export function framed(instanceId, { verb, expiresAt }, lines) {
  const body = [`etcd-handover 1 ${instanceId} ${verb} ${expiresAt}`, ...lines]
    .map((line) => `${line}\n`)
    .join('');
  return `${body}end ${createHash('sha256').update(body).digest('hex')}\n`;
}
