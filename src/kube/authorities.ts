import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import { decodeText } from '../api/text.js';
import type { Variables } from './proxy.js';

const SYSTEM_BUNDLES = ['/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/ca-bundle.pem', '/etc/ssl/cert.pem'];
const SYSTEM_DIRECTORY = '/etc/ssl/certs';

/** TLS options with which any listed certificate ends a chain, as in Go. OpenSSL alone wants a self-signed root. */
export function trusting(ca: string[]): tls.SecureContextOptions {
  return { ca, allowPartialTrustChain: true };
}

/** One by one, since OpenSSL stops reading a bundle at the first that is damaged. */
export function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

/** As in Node and Go, what can't be read adds nothing. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Node's authorities, the system's, and those in SSL_CERT_FILE, SSL_CERT_DIR and NODE_EXTRA_CA_CERTS. */
export function systemAuthorities(env: Variables): string[] {
  const directories = [SYSTEM_DIRECTORY, ...(env.SSL_CERT_DIR?.split(delimiter) ?? [])];
  const listed = directories.flatMap((path) => orNone(() => readdirSync(path).map((name) => join(path, name))));
  const inFiles = [...SYSTEM_BUNDLES, env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS, ...listed].flatMap((path) =>
    orNone(() => (path && statSync(path).isFile() ? certificatesIn(decodeText(readFileSync(path))) : [])),
  );
  // The keychain of macOS, which Node reads from version 22.15 on.
  const inStore = orNone(
    () => (tls as { getCACertificates?(type: string): string[] }).getCACertificates?.('system') ?? [],
  );
  const all = [...tls.rootCertificates, ...inFiles, ...inStore];
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
}
