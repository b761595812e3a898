import { objectsAt, stringAt, tryJson } from '../../api/json.js';
import { oneLine } from '../../api/text.js';

/** The parts of a request that carry credentials. */
export interface Sent {
  authorization?: string | undefined;
  body?: string | undefined;
}

const TOKEN_FIELD = /(token|assertion|secret)$/i;
const TOKEN_LIKE = /[\w.+/=~-]{8,}/g;
const MAX_REASON_LENGTH = 400;

function secretsIn({ authorization = '', body }: Sent): string[] {
  const [scheme, credentials = ''] = authorization.split(' ');
  const password =
    scheme === 'Basic'
      ? Buffer.from(credentials, 'base64')
          .toString()
          .replace(/^[^:]*:/, '')
      : '';
  const fields = [...new URLSearchParams(body)].filter(([name]) => TOKEN_FIELD.test(name));
  return [credentials, password, ...fields.map(([, value]) => value)].filter(({ length }) => length > 2);
}

/** A server's text without what it quotes of the credentials that it got, whole or in part. */
export function withoutSent(text: string, sent: Sent): string {
  return secretsIn(sent).reduce(
    (masked, secret) =>
      masked
        .replaceAll(secret, '***')
        .replace(TOKEN_LIKE, (word) => (word.length >= 16 && secret.includes(word.slice(0, 16)) ? '***' : word)),
    text,
  );
}

/** The reason in the body of a refusal, as a registry or a cloud's API writes it. A page of HTML has none. */
export function reasonIn(body: string, sent: Sent = {}): string | undefined {
  const answer = tryJson(body);
  const listed = objectsAt(answer, 'errors').map((error) => stringAt(error, 'message') || stringAt(error, 'code'));
  const single = [['error', 'message'], ['error_description'], ['details']].map((path) => stringAt(answer, ...path));
  const reason = oneLine(withoutSent([...new Set([...listed, ...single])].filter(Boolean).join('; '), sent));
  // Cut between words, since a part of a secret may no longer be found.
  return (
    (reason.length > MAX_REASON_LENGTH ? reason.slice(0, MAX_REASON_LENGTH).replace(/\S*$/, '…') : reason) || undefined
  );
}
