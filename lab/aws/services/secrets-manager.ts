import { z } from 'zod';
import { AwsError } from '../errors';
import { json } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

const notFound = (what: string) =>
  new AwsError('ResourceNotFoundException', `Secrets Manager can't find the specified ${what}.`);

/** `secrets` holds each one's current text by its ARN. A secret that was created empty has none. */
export function secretsManagerService(secrets: Map<string, string | undefined>): Service {
  const versions = new Map<string, string>();
  const put = {
    SecretId: z.string(),
    SecretString: z.string().min(1).max(65_536),
    ClientRequestToken: z.string().min(32).max(64),
  };
  return {
    protocol: json('1.1'),
    resources: (_, params) => [{ arn: String(params.SecretId) }],
    operations: {
      GetSecretValue: operation({ SecretId: z.string() }, ({ SecretId }) => {
        if (!secrets.has(SecretId)) throw notFound('secret');
        const SecretString = secrets.get(SecretId);
        if (SecretString === undefined) throw notFound('secret value for staging label: AWSCURRENT');
        return { ARN: SecretId, SecretString };
      }),

      PutSecretValue: operation(put, ({ SecretId, SecretString, ClientRequestToken: VersionId }) => {
        if (!secrets.has(SecretId)) throw notFound('secret');
        const earlier = versions.get(`${SecretId} ${VersionId}`);
        if (earlier === undefined) {
          versions.set(`${SecretId} ${VersionId}`, SecretString);
          secrets.set(SecretId, SecretString);
        } else if (earlier !== SecretString) {
          throw new AwsError('ResourceExistsException', `A version with the id ${VersionId} already exists.`);
        }
        return { ARN: SecretId, VersionId };
      }),
    },
  };
}
