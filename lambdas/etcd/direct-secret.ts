import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { IOptions } from 'etcd3';
import { z } from 'zod';
import { clientOptions } from '../aws/client';
import { messageOf } from '../core/errors';
import type { Clock } from '../core/ports';

export type Credentials = IOptions['credentials'];

/** A rotated secret is picked up within this time. */
const KEEP_MILLISECONDS = 60_000;

const pem = z
  .string()
  .includes('-----BEGIN ')
  .transform((text) => Buffer.from(text));
const secretSchema = z
  .object({ ca: pem, cert: pem.optional(), key: pem.optional() })
  .refine(({ cert, key }) => !cert === !key);

/** Reads the TLS files from Secrets Manager. No error quotes the secret. */
export function credentialsFrom(secretArn: string | undefined, clock: Clock): () => Promise<Credentials> {
  const client = new SecretsManagerClient(clientOptions(3000));
  let kept: { credentials: Credentials; until: number } | undefined;

  return async () => {
    if (secretArn === undefined) return undefined;
    if (kept && clock.now() < kept.until) return kept.credentials;
    const { SecretString = '' } = await client
      .send(new GetSecretValueCommand({ SecretId: secretArn }))
      .catch((error: unknown) => {
        throw new Error(`cannot read the secret ${secretArn}: ${messageOf(error)}`);
      });
    const secret = secretSchema.safeParse(parseJson(SecretString)).data;
    if (!secret)
      throw new Error(`the secret ${secretArn} must hold JSON with the PEM texts ca, cert and key`);
    const credentials = { rootCertificate: secret.ca, certChain: secret.cert, privateKey: secret.key };
    kept = { credentials, until: clock.now() + KEEP_MILLISECONDS };
    return credentials;
  };
}

/** The message of a syntax error would carry a piece of the text. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
