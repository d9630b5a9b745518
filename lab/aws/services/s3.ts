import { z } from 'zod';
import { AwsError } from '../errors';
import { query, Reply, xmlReply } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

/** Each bucket's objects, by key. */
export type Buckets = Map<string, Map<string, Buffer>>;

const OPERATIONS: Record<string, string> = { PUT: 'PutObject', GET: 'GetObject', HEAD: 'HeadObject' };
const named = { Bucket: z.string(), Key: z.string().min(1) };

function bucketIn(buckets: Buckets, name: string) {
  const objects = buckets.get(name);
  if (objects) return objects;
  throw new AwsError('NoSuchBucket', 'The specified bucket does not exist', 404);
}

export function objectIn(buckets: Buckets, bucket: string, key: string): Buffer {
  const object = bucketIn(buckets, bucket).get(key);
  if (object) return object;
  throw new AwsError('NoSuchKey', 'The specified key does not exist.', 404);
}

/** Whole objects only, which is how the AWS CLI copies a file of under 8 MB, and listings of one page. */
export function s3Service(buckets: Buckets): Service {
  const read = operation(named, ({ Bucket, Key }) => {
    const object = objectIn(buckets, Bucket, Key);
    const headers = { 'content-length': String(object.length), 'last-modified': new Date().toUTCString() };
    return new Reply(200, headers, object);
  });

  return {
    protocol: {
      ...query,
      decode({ method = '', url = '', headers }, _, Body) {
        const { pathname, searchParams } = new URL(url, 'http://s3');
        if (searchParams.get('list-type') === '2') {
          const params = { Bucket: pathname.split('/')[1], Prefix: searchParams.get('prefix') ?? '' };
          return { operation: 'ListObjectsV2', params };
        }
        const [, Bucket, key = ''] = /^\/([^/?]+)\/([^?]+)$/.exec(url) ?? [];
        const whole = Bucket !== undefined && !headers.range;
        return {
          operation: (whole && OPERATIONS[method]) || `${method} ${url}`,
          params: { Bucket, Key: decodeURIComponent(key), Body },
        };
      },
      refuse: ({ status, code, message }) => xmlReply(status, { Error: { Code: code, Message: message } }),
    },
    action: (name) => (name === 'HeadObject' ? 'GetObject' : name),
    resources: (_, { Bucket, Key }) => [{ arn: `arn:aws:s3:::${String(Bucket)}/${String(Key)}` }],
    operations: {
      GetObject: read,
      HeadObject: read,
      ListObjectsV2: operation({ Bucket: z.string(), Prefix: z.string() }, ({ Bucket, Prefix }) => {
        const objects = [...bucketIn(buckets, Bucket)].filter(([Key]) => Key.startsWith(Prefix));
        const contents = objects
          .sort(([a], [b]) => (a < b ? -1 : 1))
          .map(([Key, { length: Size }]) => ({ Key, Size, LastModified: new Date() }));
        return xmlReply(200, { ListBucketResult: contents }, 'Contents');
      }),
      PutObject: operation({ ...named, Body: z.instanceof(Buffer) }, ({ Bucket, Key, Body }) => {
        bucketIn(buckets, Bucket).set(Key, Body);
        return new Reply(200, {}, '');
      }),
    },
  };
}
