import { spawn } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { pinnedProgram } from '../../programs.js';
import { eventually } from '../../wait.js';
import { type Iam, registryOf } from './iam.js';
import { type Call, passTo } from './internet.js';

const [ACCOUNT, REGION] = ['123456789012', 'eu-west-1'];
const STS = `sts.${REGION}.amazonaws.com`;

/** moto answers as STS, ECR and EKS. It checks no identity, so the services below do that before it. */
export async function startMoto() {
  const program = await pinnedProgram('moto_server', 'moto=5.1.22');
  const child = spawn(program, ['--host', '127.0.0.1', '--port', '0'], {
    env: {},
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const close = () => child.kill('SIGKILL');
  process.on('exit', close);
  let log = '';
  child.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const [host] = await eventually(
    () => /127\.0\.0\.1:\d+/.exec(log),
    () => `moto to listen: ${log}`,
  );
  const cluster = { name: 'edge', roleArn: `arn:aws:iam::${ACCOUNT}:role/eks`, resourcesVpcConfig: {} };
  const authorization = `AWS4-HMAC-SHA256 Credential=test/20260101/${REGION}/eks/aws4_request`;
  const headers = { authorization, host: `eks.${REGION}.amazonaws.com`, 'content-type': 'application/json' };
  await passTo(host, { method: 'POST', url: new URL('https://eks/clusters'), headers, body: JSON.stringify(cluster) });
  return { host, close };
}

/** Signature Version 4 of a presigned GET, as STS works it out. */
function signatureOf(url: URL, cluster: string, secretKey: string) {
  const hash = (text: string) => createHash('sha256').update(text).digest('hex');
  const hmac = (key, text: string) => createHmac('sha256', key).update(text).digest();
  const pairs = [...url.searchParams].filter(([name]) => name !== 'X-Amz-Signature');
  const query = pairs.map((pair) => pair.map(encodeURIComponent).join('=')).sort();
  const headers = `host:${url.host}\nx-k8s-aws-id:${cluster}\n`;
  const request = ['GET', '/', query.join('&'), headers, 'host;x-k8s-aws-id', hash('')].join('\n');
  const time = url.searchParams.get('X-Amz-Date');
  const scope = [time.slice(0, 8), REGION, 'sts', 'aws4_request'];
  const key = scope.reduce(hmac, `AWS4${secretKey}`);
  return hmac(key, ['AWS4-HMAC-SHA256', time, scope.join('/'), hash(request)].join('\n')).toString('hex');
}

export function aws(iam: Iam, { storage, cluster, moto }) {
  const secretKeys = new Map<string, string>();
  const roleOf = (identity: string) => `arn:aws:iam::${ACCOUNT}:role/${identity}`;
  const callerOf = ({ headers }: Call) => iam.holderOf(/Credential=(\w+)/.exec(headers.authorization)?.[1], 'api');
  const registry = `${ACCOUNT}.dkr.ecr.${REGION}.amazonaws.com`;
  /** moto's JSON, with a change. */
  const amended = (change) => async (call: Call) => {
    if (!callerOf(call)) return { status: 403, body: { message: 'The security token is invalid' } };
    const answer = await passTo(moto, call);
    const body = JSON.parse(String(answer.body));
    if (answer.status === 200) change(body, callerOf(call));
    return { ...answer, body };
  };
  return {
    registry,
    cluster: `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/edge`,
    audience: 'sts.amazonaws.com',
    annotations: (identity: string) => ({ 'eks.amazonaws.com/role-arn': roleOf(identity) }),
    podEnvironment: async (identity: string, tokenFile: string) => ({
      AWS_ROLE_ARN: roleOf(identity),
      AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile,
    }),
    clusterUser(token: string) {
      const url = new URL(Buffer.from(token.replace(/^k8s-aws-v1\./, ''), 'base64url').toString());
      const [keyId] = url.searchParams.get('X-Amz-Credential').split('/');
      const isSigned = url.searchParams.get('X-Amz-Signature') === signatureOf(url, 'edge', secretKeys.get(keyId));
      const isForSts = url.host === STS && url.searchParams.get('Action') === 'GetCallerIdentity';
      return isSigned && isForSts && url.searchParams.has('X-Amz-Security-Token')
        ? iam.holderOf(keyId, 'api')
        : undefined;
    },
    services: {
      [registry]: registryOf(iam, storage, 'AWS', 'registry'),
      async [STS](call: Call) {
        const form = new URLSearchParams(call.body);
        const identity = form.get('RoleArn').replace(roleOf(''), '');
        if (!(await iam.mayTake(identity, form.get('WebIdentityToken'), 'sts.amazonaws.com'))) {
          const error = '<Code>AccessDenied</Code><Message>Not authorized to take this identity</Message>';
          return { status: 403, body: `<ErrorResponse><Error>${error}</Error></ErrorResponse>` };
        }
        const answer = await passTo(moto, call);
        const field = (name: string) => new RegExp(`(?<=<${name}>)[^<]*`).exec(String(answer.body))[0];
        secretKeys.set(
          iam.issue(identity, 'api', () => field('AccessKeyId')),
          field('SecretAccessKey'),
        );
        const expiration = new Date(iam.issued.at(-1).expiresAt).toISOString();
        return { ...answer, body: String(answer.body).replace(field('Expiration'), expiration) };
      },
      // moto gives everyone the same password, which expired in 2015.
      [`api.ecr.${REGION}.amazonaws.com`]: amended(({ authorizationData: [data] }, identity) => {
        data.authorizationToken = btoa(`AWS:${iam.issue(identity, 'registry')}`);
        data.expiresAt = iam.issued.at(-1).expiresAt / 1000;
      }),
      [`eks.${REGION}.amazonaws.com`]: amended((body) => {
        Object.assign(body.cluster, { endpoint: cluster.server, certificateAuthority: { data: btoa(cluster.ca) } });
      }),
    },
  };
}
