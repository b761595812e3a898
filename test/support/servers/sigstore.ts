import { createHash, generateKeyPairSync } from 'node:crypto';
import { text } from 'node:stream/consumers';
// The package's index would take over this process's HTTP.
import { initializeCA } from '@sigstore/mock/dist/fulcio/ca.js';
import { initializeCTLog } from '@sigstore/mock/dist/fulcio/ctlog.js';
import { fulcioHandler } from '@sigstore/mock/dist/fulcio/handler.js';
import { rekorHandler } from '@sigstore/mock/dist/rekor/handler.js';
import { initializeTLog } from '@sigstore/mock/dist/rekor/tlog.js';
import { startServer } from './repository.js';

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
const base64 = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64');
const sha256 = (data) => createHash('sha256').update(data).digest();

/** An OIDC token that this Fulcio takes. Nothing checks its signature. */
export function identityToken(issuer: string, subject: string) {
  const claims = { iss: issuer, sub: subject, aud: 'sigstore', exp: Math.ceil(Date.now() / 1000) + 600 };
  return [{ alg: 'RS256' }, claims, 'unsigned']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
}

/** Rekor records an envelope by its hashes. */
function asLogged(entry) {
  if (entry.kind !== 'dsse') return entry;
  const { envelope, verifiers } = entry.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  const hashOf = (data) => ({ algorithm: 'sha256', value: sha256(data).toString('hex') });
  const spec = {
    envelopeHash: hashOf(envelope),
    payloadHash: hashOf(Buffer.from(payload, 'base64')),
    signatures: [{ signature: signatures[0].sig, verifier: verifiers[0] }],
  };
  return { ...entry, spec };
}

/** Fulcio and Rekor on one port, from Sigstore's own mocks, with the files that tell clients of them. */
export async function startSigstore() {
  const server = await startServer(async (request, response) => {
    const {
      statusCode,
      contentType = 'text/plain',
      response: body,
    } = await routes[request.url](await text(request), request);
    // Rekor's answer has one key, which it repeats as the ETag.
    const [, etag = ''] = /^{"(\w+)/.exec(body) ?? [];
    response.writeHead(statusCode, { 'content-type': contentType, etag, location: '/' }).end(body);
  });
  const ctLog = await initializeCTLog(newKeys());
  const [ca, log] = await Promise.all([initializeCA(newKeys(), ctLog), initializeTLog(server.url, newKeys())]);
  const [fulcio, rekor] = [fulcioHandler(ca), rekorHandler(log)];
  const certify = async (request: object, { headers }) => {
    const credentials = { oidcIdentityToken: headers.authorization.replace('Bearer ', '') };
    return { ...(await fulcio.fn(JSON.stringify({ ...request, credentials }))), statusCode: 200 };
  };
  const routes = {
    [fulcio.path]: (body: string, request) => certify(JSON.parse(body), request),
    [rekor.path]: (body: string) => rekor.fn(JSON.stringify(asLogged(JSON.parse(body)))),
    // Cosign 2 speaks the first version of Fulcio's API.
    async '/api/v1/signingCert'(body: string, request) {
      const publicKey = { content: atob(JSON.parse(body).publicKey.content) };
      const { response } = await certify({ publicKeyRequest: { publicKey } }, request);
      return {
        statusCode: 201,
        response: JSON.parse(response).signedCertificateEmbeddedSct.chain.certificates.join(''),
      };
    },
  };

  const validFor = { start: '2020-01-01T00:00:00Z' };
  const logOf = (key: Buffer) => ({
    baseUrl: server.url,
    hashAlgorithm: 'SHA2_256',
    publicKey: { rawBytes: base64(key), keyDetails: 'PKIX_ECDSA_P256_SHA_256', validFor },
    logId: { keyId: base64(sha256(key)) },
  });
  const service = [{ url: server.url, majorApiVersion: 1, validFor, operator: 'test' }];
  return {
    ...server,
    trustedRoot: {
      mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1',
      certificateAuthorities: [
        { uri: server.url, certChain: { certificates: [{ rawBytes: base64(ca.rootCertificate) }] }, validFor },
      ],
      tlogs: [logOf(log.publicKey)],
      ctlogs: [logOf(ctLog.publicKey)],
    },
    signingConfig: {
      mediaType: 'application/vnd.dev.sigstore.signingconfig.v0.2+json',
      caUrls: service,
      rekorTlogUrls: service,
      rekorTlogConfig: { selector: 'ANY' },
    },
  };
}
