import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../../../api/failure.js';
import { ProgramError, runProgram } from '../../../helm/program.js';
import { notPublic } from '../../allowed-sources.js';
import type { SourceContext } from '../../context.js';
import { asHost, NotPublic } from '../../http/addresses.js';
import { type Access, authorizationOf, basicAuthorization, mayIdentify, secretText } from '../../http/credentials.js';
import { describeNetworkError } from '../../http/errors.js';
import { clientCertificate } from '../../http/network.js';
import { proxyFor } from '../../http/proxy.js';
import { type HttpResponse, unavailable } from '../../http/response.js';
import type { SecretData } from '../../types.js';
import { shown } from '../../urls.js';
import { type Relay, startRelay } from './relay.js';

export interface GitAddress {
  url: URL;
  /** What git is given for SSH, where `host:path` and `ssh://host/path` differ in meaning. */
  argument: string;
}

/** What git is told so that it reaches one repository, and nothing else. */
export interface Transport {
  url: string;
  config: Record<string, string>;
  env: Record<string, string | undefined>;
  /** To be closed when git is done. */
  relay?: Relay | undefined;
}

const INFO_REFS = '/info/refs';

/** For an error of the operator's own in finding or dialling a repository's address. */
export function notConnected(url: URL, cause: unknown): Failure {
  if (cause instanceof Failure) return cause;
  if (cause instanceof NotPublic) return notPublic(shown(url));
  return unavailable(shown(url), describeNetworkError(cause), { cause });
}

/** The address to use in place of the host's name, for a repository that must be public. */
async function judgedAddress({ allowed, network }: SourceContext, url: URL): Promise<string | undefined> {
  if (allowed.reachOf(url) === 'any') return undefined;
  const [address] = await network.publicAddresses(url).catch((error) => Promise.reject(notConnected(url, error)));
  return address;
}

/** The user whose password a lone `token` is. GitHub's apps need the first and Bitbucket the second; others take any. */
const TOKEN_USERS = ['x-access-token', 'x-token-auth'];

/** The Authorization headers to try, in order. A `bearerToken` is sent as such and wins, as in Flux. */
function gitAuthorizations(secret: SecretData): (string | undefined)[] {
  const bearerToken = secretText(secret, 'bearerToken');
  if (bearerToken) return [`Bearer ${bearerToken}`];
  const authorization = authorizationOf(secret);
  if (!authorization?.startsWith('Bearer ')) return [authorization];
  return TOKEN_USERS.map((user) => basicAuthorization(user, secretText(secret, 'token')));
}

/** Asks for the repository as git would, and gives the answer with the header that got it. */
async function knock(
  context: SourceContext,
  url: URL,
  access: Access,
  [authorization, ...others]: (string | undefined)[],
): Promise<{ response: HttpResponse; authorization: string | undefined }> {
  const response = await context.http.send({
    url: new URL(`${shown(url).replace(/\/$/, '')}${INFO_REFS}?service=git-upload-pack`),
    access,
    authorization,
    headers: { 'git-protocol': 'version=2', 'user-agent': 'git/2 (Windvane)' },
    subject: shown(url),
    place: shown(url),
  });
  if (others.length === 0 || ![401, 403].includes(response.status)) return { response, authorization };
  response.discard();
  return knock(context, url, access, others);
}

/** Our own client knocks first and follows redirects, so that they obey the same rules as any other source's. */
async function httpTransport(context: SourceContext, url: URL, access: Access, directory: string): Promise<Transport> {
  const { response, authorization } = await knock(context, url, access, gitAuthorizations(access.secret));
  if (response.status !== 200) {
    throw await response.refusal(
      response.status === 404 ? 'check the URL, and that the credentials may read this repository' : undefined,
    );
  }
  response.discard();
  if (!response.url.pathname.endsWith(INFO_REFS))
    throw unavailable(shown(url), 'it redirects to something that is no git repository');

  const target = response.url;
  const config: Transport['config'] = {
    // This also keeps git from the other servers that a repository may name as its alternates.
    'http.followRedirects': 'false',
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': String(Math.ceil(context.options.timeoutMs / 1000)),
    // With socks5h the proxy looks up the name, as it does for our own client.
    'http.proxy': proxyFor(target, context.options.env)?.href.replace(/^socks5:/, 'socks5h:') ?? '',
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
  const relay =
    context.allowed.reachOf(target) === 'public'
      ? await startRelay(() => context.network.connectToPublic(target, access.secret))
      : undefined;
  if (relay) config['http.proxy'] = relay.url;
  return { url: shown(target).slice(0, -INFO_REFS.length), config, env: {}, relay };
}

/** The name under which ssh would find the host's key: with its port, or failing that without. */
function hostKeyName({ hostname, port }: URL, knownHosts = ''): string {
  const host = hostname.replace(/^\[|\]$/g, '').toLowerCase();
  const names = knownHosts.toLowerCase().split(/[\s,]+/);
  const withPort = `[${host}]:${port}`;
  return ['', '22'].includes(port) || (names.includes(host) && !names.includes(withPort)) ? host : withPort;
}

/** Takes the passphrase off the copy in `directory`, since ssh can ask for one only at a terminal or through a script. */
async function unlockIdentity(context: SourceContext, url: URL, passphrase: string, directory: string): Promise<void> {
  const { env, timeoutMs } = context.options;
  try {
    await runProgram('ssh-keygen', ['-q', '-p', '-N', '', '-f', 'identity'], {
      env: { PATH: env.PATH, HOME: directory, LC_ALL: 'C' },
      cwd: directory,
      stdin: `${passphrase}\n`,
      timeoutMs,
      signal: context.signal,
    });
  } catch (cause) {
    if (!(cause instanceof ProgramError)) throw cause;
    const why = /incorrect passphrase/.test(cause.message)
      ? "password in the chart's Secret is not the passphrase of its identity"
      : `identity in the chart's Secret could not be opened with its password: ${cause.message.split('\n').at(-1)}`;
    throw unavailable(shown(url), why, { cause });
  }
}

async function sshTransport(
  context: SourceContext,
  address: GitAddress,
  secret: SecretData,
  directory: string,
): Promise<Transport> {
  const judged = await judgedAddress(context, address.url);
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
  const passphrase = secretText(secret, 'password');
  if (passphrase) await unlockIdentity(context, address.url, passphrase, directory);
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
  if (!address.url.username) settings.push('User=git');
  if (judged) {
    const alias = hostKeyName(address.url, secretText(secret, 'known_hosts'));
    settings.push(`'HostName=${judged}'`, `'HostKeyAlias=${alias}'`, 'CheckHostIP=no');
  }
  const command = `ssh -F /dev/null -i identity ${settings.map((setting) => `-o ${setting}`).join(' ')}`;
  return { url: address.argument, config: {}, env: { GIT_SSH_COMMAND: command, GIT_SSH_VARIANT: 'ssh' } };
}

async function daemonTransport(context: SourceContext, { url, argument }: GitAddress): Promise<Transport> {
  const address = await judgedAddress(context, url);
  if (!address) return { url: argument, config: {}, env: {} };
  const host = `${asHost(address)}${url.port && `:${url.port}`}`;
  return { url: `git://${host}${url.pathname}`, config: {}, env: { GIT_OVERRIDE_VIRTUAL_HOST: url.host } };
}

/** Keys and certificates are written to `directory`. */
export function transportFor(
  context: SourceContext,
  address: GitAddress,
  access: Access,
  directory: string,
): Promise<Transport> {
  const scheme = address.url.protocol;
  if (scheme === 'ssh:') return sshTransport(context, address, access.secret, directory);
  return scheme === 'git:' ? daemonTransport(context, address) : httpTransport(context, address.url, access, directory);
}
