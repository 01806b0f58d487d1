import { readFileSync } from 'node:fs';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';

/** Where common tools look for a file with every authority that they trust. */
export const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'CARGO_HTTP_CAINFO',
  'AWS_CA_BUNDLE',
  'DENO_CERT',
];
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

/** Only certificates are taken, since a private key may stand in the same file. */
function certificatesIn(path: string): string[] {
  try {
    const text = readFileSync(path, 'latin1').replaceAll('\r', '');
    return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  } catch {
    // As for the tools themselves, a file that cannot be read adds no trust.
    return [];
  }
}

/** The certificate authorities that the user trusts. */
export class TrustedCertificates {
  /** The certificates in the files that the user's variables name. */
  readonly own: string[];
  private everything: string[] | undefined;
  private secureContext: SecureContext | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    const paths = new Set(['NODE_EXTRA_CA_CERTS', ...BUNDLE_VARIABLES].flatMap((name) => env[name] || []));
    this.own = [...new Set([...paths].flatMap(certificatesIn))];
  }

  get all(): string[] {
    if (this.everything) return this.everything;
    const system = SYSTEM_BUNDLES.flatMap(certificatesIn);
    return (this.everything = [
      ...new Set([...(system.length > 0 ? system : rootCertificates), ...this.own]),
    ]);
  }

  get context(): SecureContext {
    return (this.secureContext ??= createSecureContext({ ca: this.all }));
  }
}
