import { X509Certificate } from 'node:crypto';

/** When a certificate in PEM or DER expires. Undefined if it is not one. */
export function expiryOf(certificate: Buffer): number | undefined {
  try {
    return Date.parse(new X509Certificate(certificate).validTo) || undefined;
  } catch {
    return undefined;
  }
}
