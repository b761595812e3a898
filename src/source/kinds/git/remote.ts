import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../../../api/failure.js';
import { ProgramError, runProgram } from '../../../helm/program.js';
import type { SourceContext } from '../../context.js';
import { type Access, authorizationOf, basicAuthorization, mayIdentify, secretText } from '../../http/credentials.js';
import { clientCertificate } from '../../http/network.js';
import { proxyFor } from '../../http/proxy.js';
import { unavailable } from '../../http/response.js';
import type { SecretData } from '../../types.js';
import { decoded, shown, tryUrl } from '../../urls.js';

export interface GitAddress {
  url: URL;
  /** What git is given for SSH, where `host:path` and `ssh://host/path` differ in meaning. */
  argument: string;
}

export interface RunOptions {
  timeoutMs: number;
  signal?: AbortSignal;
}

/** A way to run git against one repository, isolated from the machine's own configuration, keys and agent. */
export interface GitRemote {
  /** For git's command line, so without secrets. */
  url: string;
  run(args: string[], options: RunOptions): Promise<string>;
}

interface Transport {
  url: string;
  config: Record<string, string>;
  env: Record<string, string | undefined>;
}

const SCP_LIKE = /^((?:\w[\w.-]*@)?\w[\w.-]+):(?!\/\/|:)\/?([\w~.][^\s?#]*)$/;
const INFO_REFS = '/info/refs';

/** Network transports only, and nothing that git or ssh could take for an option. */
export function parseGitUrl(text: string): GitAddress {
  const [, authority, path] = SCP_LIKE.exec(text) ?? [];
  const isScpLike = authority !== undefined && !/^(file|https?|ssh|git)$/.test(authority);
  const url = tryUrl(isScpLike ? `ssh://${authority}/${path}` : text);
  if (
    !url ||
    !/^(https?|ssh|git):$/.test(url.protocol) ||
    !/^[\w[][\w.:\]-]*$/.test(url.hostname) ||
    /^\/-/.test(url.pathname)
  ) {
    throw new Failure(
      'InvalidSpec',
      'chart.git.url must be like https://host/path, ssh://user@host/path or user@host:path',
    );
  }
  const user = url.protocol === 'ssh:' && url.username ? `${url.username}@` : '';
  // Git decodes a URL before it splits it, and takes whatever is in brackets for the host.
  if (!/^(\w[\w.@-]*)?$/.test(decoded(user)) || /[[\]\p{Cc}]/u.test(decoded(url.pathname))) {
    throw new Failure('InvalidSpec', 'chart.git.url has a character that is not allowed in its user or its path');
  }
  return { url, argument: isScpLike ? text : `${url.protocol}//${user}${url.host}${url.pathname}` };
}

/** Git hosts take a token as the password of any user. */
function gitAuthorization(secret: SecretData): string | undefined {
  const authorization = authorizationOf(secret);
  return authorization?.startsWith('Bearer ')
    ? basicAuthorization('x-access-token', secretText(secret, 'token'))
    : authorization;
}

/** Our own client knocks first and follows redirects, so that they obey the same rules as any other source's. */
async function httpTransport(context: SourceContext, url: URL, access: Access, directory: string): Promise<Transport> {
  const authorization = gitAuthorization(access.secret);
  const response = await context.http.send({
    url: new URL(`${shown(url).replace(/\/$/, '')}${INFO_REFS}?service=git-upload-pack`),
    access,
    authorization,
    headers: { 'git-protocol': 'version=2', 'user-agent': 'git/2 (Windvane)' },
    subject: shown(url),
  });
  if (response.status !== 200) {
    throw response.refusal(
      response.status === 404 ? 'check the URL, and that the credentials may read this repository' : undefined,
    );
  }
  response.discard();
  if (!response.url.pathname.endsWith(INFO_REFS))
    throw unavailable(shown(url), 'it redirects to something that is no git repository');

  const target = response.url;
  const config: Transport['config'] = {
    'http.followRedirects': 'false',
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': String(Math.ceil(context.options.timeoutMs / 1000)),
    'http.proxy': proxyFor(target, context.options.env)?.href ?? '',
  };
  const addFile = async (setting: string, content: string | Buffer): Promise<void> => {
    config[setting] = join(directory, setting);
    await writeFile(join(directory, setting), content, { mode: 0o600 });
  };
  if (target.protocol === 'https:' || config['http.proxy']?.startsWith('https:')) {
    await addFile('http.sslCAInfo', `${context.network.roots(access.secret).join('\n')}\n`);
    config['http.proxySSLCAInfo'] = config['http.sslCAInfo'] ?? '';
  }
  if (mayIdentify(access, target)) {
    if (authorization) config['http.extraHeader'] = `Authorization: ${authorization}`;
    const identity = clientCertificate(access.secret);
    if (identity) await Promise.all([addFile('http.sslCert', identity.cert), addFile('http.sslKey', identity.key)]);
  }
  return { url: shown(target).slice(0, -INFO_REFS.length), config, env: {} };
}

async function sshTransport(
  context: SourceContext,
  address: GitAddress,
  secret: SecretData,
  directory: string,
): Promise<Transport> {
  for (const key of ['identity', 'known_hosts']) {
    const text = secretText(secret, key);
    if (!text)
      throw unavailable(
        shown(address.url),
        `SSH needs identity and known_hosts in the chart's Secret, and ${key} is missing`,
      );
    // ssh refuses a key with CRLF or without a last line break.
    await writeFile(join(directory, key), `${text.replaceAll('\r', '').trim()}\n`, { mode: 0o600 });
  }
  const seconds = Math.ceil(context.options.timeoutMs / 1000);
  const settings = [
    ...['BatchMode=yes', 'IdentitiesOnly=yes', 'IdentityAgent=none', 'PreferredAuthentications=publickey'],
    ...[
      'StrictHostKeyChecking=yes',
      'UserKnownHostsFile=known_hosts',
      'GlobalKnownHostsFile=/dev/null',
      'UpdateHostKeys=no',
    ],
    ...[`ConnectTimeout=${seconds}`, `ServerAliveInterval=${seconds}`, 'ServerAliveCountMax=1'],
  ];
  const command = `ssh -F /dev/null -i identity ${settings.map((setting) => `-o ${setting}`).join(' ')}`;
  return { url: address.argument, config: {}, env: { GIT_SSH_COMMAND: command, GIT_SSH_VARIANT: 'ssh' } };
}

const CAUSES: [RegExp, string][] = [
  [
    /Host key verification failed/,
    "the server's host key is not the one in known_hosts of the chart's Secret; check it with ssh-keyscan",
  ],
  [/Load key|incorrect passphrase/, "identity in the chart's Secret is not a private key without a passphrase"],
  [/Permission denied \(/, "the server refused the key in the chart's Secret"],
  [/Connection refused/, 'the connection was refused'],
  [/timed out|Operation too slow|not responding/i, 'the server did not answer in time'],
  [/ssh: (command )?not found/, 'ssh is not installed where the operator runs'],
];

function explain(error: ProgramError, directory: string): string {
  if (error.kind === 'missing') return 'git is not installed where the operator runs';
  if (error.kind === 'limit') return `git was stopped because ${error.message}`;
  const known = CAUSES.find(([pattern]) => pattern.test(error.message));
  const lines = error.message
    .replaceAll(directory, '')
    .split('\n')
    .filter((line) => /^(fatal|error|ssh|remote):/i.test(line));
  // Timings differ from one attempt to the next, and a proxy's URL may hold a password.
  const said = (lines[0] ?? error.message).replace(/ after \d+ ms/, '').replace(/\/\/[^/\s]*@/g, '//');
  return known?.[1] ?? `git said: ${said.trim().slice(0, 300)}`;
}

/** Keys and certificates are written to `directory`, which is also where git runs. Passwords stay in its environment. */
export async function connect(
  context: SourceContext,
  address: GitAddress,
  access: Access,
  directory: string,
): Promise<GitRemote> {
  const scheme = address.url.protocol;
  let transport: Transport = { url: address.argument, config: {}, env: {} };
  if (scheme === 'ssh:') transport = await sshTransport(context, address, access.secret, directory);
  else if (scheme !== 'git:') transport = await httpTransport(context, address.url, access, directory);

  const config = Object.entries({
    ...transport.config,
    'gc.auto': '0',
    'maintenance.auto': 'false',
    'fetch.unpackLimit': '1',
  });
  const env = {
    ...transport.env,
    PATH: context.options.env.PATH,
    HOME: directory,
    LC_ALL: 'C',
    GIT_DIR: join(directory, 'repository'),
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:git',
    GIT_TERMINAL_PROMPT: '0',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_COUNT: String(config.length),
    ...Object.fromEntries(
      config.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
  };
  const remote: GitRemote = {
    url: transport.url,
    async run(args, { timeoutMs, signal = context.signal }) {
      try {
        return (await runProgram('git', args, { env, cwd: directory, timeoutMs, signal })).toString();
      } catch (error) {
        throw error instanceof ProgramError
          ? unavailable(shown(address.url), explain(error, directory), { cause: error })
          : error;
      }
    },
  };
  // Git's own protocol has no setting for a time-out, so a dead server is found out by a short question.
  if (scheme === 'git:')
    await remote.run(['ls-remote', '--', remote.url, 'HEAD'], { timeoutMs: context.options.timeoutMs });
  return remote;
}
