import { unescape as percentDecoded } from 'node:querystring';
import type { SecretData } from '../../../source/types.js';
import { holdsSecret } from '../../../values/masking/by-name.js';
import type { Findings, SourceSecret } from '../draft.js';
import { printsSecrets, type SecretFlags } from './withhold.js';

/** Gathers the logins that a release's source needs into Secrets, so that its manifests only name them. */
export class Logins {
  readonly secrets: SourceSecret[] = [];

  constructor(
    private readonly flags: SecretFlags,
    private readonly findings: Findings,
  ) {}

  /** A reference to a new Secret with this data, or undefined if there is none. `origin` says where the data is now. */
  keep(namespace: string, name: string, data: SecretData, origin = ''): { name: string } | undefined {
    if (Object.keys(data).length === 0) return undefined;
    this.secrets.push({ namespace, name, data });
    if (!printsSecrets(this.flags))
      this.findings.warnings.push(
        `it will wait until you create Secret ${namespace}/${name}, with the keys ${Object.keys(data).join(', ')} ${origin ? `of ${origin}` : 'for its source'}; --values-secret prints that`,
      );
    return { name };
  }

  /** A URL as it may be printed, and the login that was in it. An SSH user is no secret, and a query may be a signature. */
  separate(url: string): { url: string; login: SecretData } {
    if (printsSecrets(this.flags) || !holdsSecret(url)) return { url, login: {} };
    const [whole = '', username, password = ''] = /(?<=:\/\/)([^/:]*)(?::([^/]*))?@/.exec(url) ?? [];
    const plain = url.replace(whole, '').replace(/\?.*/, '');
    if (url.includes('?')) this.findings.warnings.push(`the query of the URL ${plain} is not printed`);
    return {
      url: plain,
      login: username === undefined ? {} : basicLogin(percentDecoded(username), percentDecoded(password)),
    };
  }
}

export function basicLogin(username: string | null | undefined, password: string | null | undefined): SecretData {
  return username || password ? { username: Buffer.from(username ?? ''), password: Buffer.from(password ?? '') } : {};
}
