import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** A name that only the test proxies know. Clients ask no proxy for a loopback address. */
export const BEHIND_PROXY = 'behind-proxy.localhost';

export interface KeyPair {
  cert: Buffer;
  key: Buffer;
}

export interface Authority {
  /** The certificate of the authority that signed the two below. */
  ca: Buffer;
  /** For 127.0.0.1, localhost, `BEHIND_PROXY` and any `hosts`. */
  server: KeyPair;
  client: KeyPair;
}

/** How a test server speaks TLS. */
export interface ServerTls {
  authority: Authority;
  requireClientCertificate?: boolean;
}

/** A new certificate authority, with one server and one client certificate. The root above an intermediate one is lost. */
export async function createAuthority(name = 'Test CA', { intermediate = false, hosts = [] } = {}): Promise<Authority> {
  const directory = await mkdtemp(join(tmpdir(), 'windvane-ca-'));
  const issue = async (file: string, subject: string, ...extra: string[]): Promise<KeyPair> => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${file}.key`];
    const args = ['req', '-x509', '-config', 'config', ...key, '-out', `${file}.crt`, '-subj', `/CN=${subject}`];
    await promisify(execFile)('openssl', [...args, '-days', '2', ...extra], { cwd: directory });
    return {
      cert: await readFile(join(directory, `${file}.crt`)),
      key: await readFile(join(directory, `${file}.key`)),
    };
  };
  try {
    await writeFile(join(directory, 'config'), '[req]\ndistinguished_name=name\n[name]\n');
    const signs = ['-addext', 'basicConstraints=critical,CA:TRUE', '-addext', 'keyUsage=keyCertSign'];
    if (intermediate) await issue('root', 'Root', ...signs);
    const ca = await issue('ca', name, ...signs, ...(intermediate ? ['-CA', 'root.crt', '-CAkey', 'root.key'] : []));
    const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext'];
    return {
      ca: ca.cert,
      server: await issue(
        'server',
        'localhost',
        ...signed,
        `subjectAltName=IP:127.0.0.1,DNS:${['localhost', BEHIND_PROXY, ...hosts].join(',DNS:')}`,
      ),
      client: await issue('client', 'client', ...signed, 'extendedKeyUsage=clientAuth'),
    };
  } finally {
    await rm(directory, { recursive: true });
  }
}
