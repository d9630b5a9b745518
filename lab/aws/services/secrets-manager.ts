import { z } from 'zod';
import { AwsError } from '../errors';
import { json } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

/** `secrets` holds each one's text by its ARN. */
export const secretsManagerService = (secrets: Map<string, string>): Service => ({
  protocol: json('1.1'),
  resources: (_, params) => [{ arn: String(params.SecretId) }],
  operations: {
    GetSecretValue: operation({ SecretId: z.string() }, ({ SecretId }) => {
      if (secrets.has(SecretId)) return { ARN: SecretId, SecretString: secrets.get(SecretId) };
      throw new AwsError('ResourceNotFoundException', "Secrets Manager can't find the specified secret.");
    }),
  },
});
