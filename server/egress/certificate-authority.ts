// The certificate library needs this polyfill first. Both are slow to load, so import this file lazily.
import '@abraham/reflection';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import * as x509 from '@peculiar/x509';
import { LRUCache } from 'lru-cache';
import { withoutBrackets } from './destination';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const MAX_LEAVES = 256;

/**
 * Issues certificates for the hosts whose TLS the proxy opens. Its key cannot be exported, and lives only in
 * memory.
 */
export interface CertificateAuthority {
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

function commonCertificateFields(): {
  serialNumber: string;
  notBefore: Date;
  notAfter: Date;
  signingAlgorithm: typeof ALGORITHM;
} {
  return {
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
    signingAlgorithm: ALGORITHM,
  };
}

export async function createAuthority(): Promise<CertificateAuthority> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, false, ['sign', 'verify']);
  const leafKeys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const key = KeyObject.from(leafKeys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...commonCertificateFields(),
    name: `CN=Airlock sandbox ${randomBytes(4).toString('hex')}`,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });

  async function issue(host: string): Promise<SecureContext> {
    // A bridged port is reached both as localhost and as 127.0.0.1.
    const names = host === 'localhost' ? [host, '127.0.0.1'] : [withoutBrackets(host)];
    const leaf = await x509.X509CertificateGenerator.create({
      ...commonCertificateFields(),
      subject: 'O=Airlock sandbox',
      issuer: root.subject,
      publicKey: leafKeys.publicKey,
      signingKey: keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension(
          names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const),
        ),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return createSecureContext({ key, cert: leaf.toString('pem') });
  }

  const leaves = new LRUCache<string, Promise<SecureContext>>({ max: MAX_LEAVES });
  return {
    certificate: root.toString('pem'),
    contextFor(host) {
      const leaf = leaves.get(host) ?? issue(host);
      leaves.set(host, leaf);
      return leaf;
    },
  };
}
