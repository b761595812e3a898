import { STATUS_CODES } from 'node:http';
import { dig } from '../../api/json.js';
import { TunnelRefused } from '../../kube/tunnel.js';

/** Errors' own messages hold addresses that change between attempts, and sometimes the URL's query. */
const CAUSES: [code: RegExp, cause: string][] = [
  [/^ECONNREFUSED$/, 'the connection was refused'],
  [/^(ENOTFOUND|EAI_AGAIN)$/, 'the host name could not be resolved'],
  [/^(EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|UND_ERR_CONNECT_TIMEOUT)$/, 'the host cannot be reached'],
  [
    /CERTIFICATE_REQUIRED|BAD_CERTIFICATE|UNKNOWN_CA/,
    "the server wants a client certificate that it trusts; put tls.crt and tls.key in the chart's Secret",
  ],
  [
    /^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/,
    'the connection was closed before the answer was complete',
  ],
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_UNTRUSTED|CERT_SIGNATURE_FAILURE/,
    "the server's certificate is signed by an unknown authority; put that authority in the chart's Secret as ca.crt",
  ],
  [/^CERT_HAS_EXPIRED$/, "the server's certificate has expired"],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, "the server's certificate is for another host name"],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|^EPROTO$/,
    'the server does not speak TLS; write http://, or set plainHTTP for a registry',
  ],
  [/^Z_/, 'the compressed answer is corrupt'],
];

/** For a source that must be public, where a proxy or the operator's DNS stands in the way. */
export const BY_NAME = 'the proxy is asked for a source by name only if an administrator lists it in --allowed-source';

/** `byAddress` is for a source that must be public, so that a proxy was asked for its address. */
export function describeNetworkError(error: unknown, byAddress = true): string {
  if (error instanceof TunnelRefused)
    return error.wantsLogin || !byAddress ? error.message : `${error.message}; ${BY_NAME}`;
  const { code, message } = error as NodeJS.ErrnoException;
  const proxyStatus = /^Proxy (?:response|Authentication Required) \((\d+)\)/.exec(message)?.[1];
  if (proxyStatus) return `the proxy answered ${describeStatus(Number(proxyStatus))}`;
  if (code === 'UND_ERR_INVALID_ARG')
    return "the credentials hold a character that a header can't; check the chart's Secret";
  const known = CAUSES.find(([pattern]) => pattern.test(String(code ?? dig(error, 'cause', 'code'))));
  return known?.[1] ?? `the request failed (${code ?? (error as Error).name})`;
}

export function describeStatus(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

const MAX_RETRY_AFTER_MS = 24 * 3_600_000;

/** Retry-After is a number of seconds or a date. */
export function parseRetryAfter(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : undefined;
}
