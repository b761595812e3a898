import { join } from 'node:path';
import { Failure } from '../../../api/failure.js';
import { ProgramError, type ProgramOptions, runProgram } from '../../../helm/program.js';
import type { SourceContext } from '../../context.js';
import type { Access } from '../../http/credentials.js';
import { unavailable } from '../../http/response.js';
import { decoded, shown, tryUrl } from '../../urls.js';
import { type GitAddress, notConnected, transportFor } from './transport.js';

export interface RunOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  /** Gives the start of git's trace of packets as the output. */
  trace?: boolean;
}

/** A way to run git against one repository, isolated from the machine's own configuration, keys and agent. */
export interface GitRemote {
  /** For git's command line, so without secrets. */
  url: string;
  run(args: string[], options: RunOptions): Promise<string>;
  close(): void;
}

const TRACE_BYTES = 64 * 1024;
const SCP_LIKE = /^((?:\w[\w.-]*@)?\w[\w.-]+):(?!\/\/|:)\/?([\w~.][^\s?#]*)$/;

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

const CAUSES: [RegExp, string][] = [
  [
    /Host key verification failed/,
    "the server's host key is not the one in known_hosts of the chart's Secret; check it with ssh-keyscan",
  ],
  [
    /Load key|incorrect passphrase/,
    "identity in the chart's Secret is no private key; if it has a passphrase, give that as password",
  ],
  [
    /Permission denied \(/,
    "the server refused the key in the chart's Secret; if that has a passphrase, give it as password",
  ],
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

/** The standard error of the git that `run` failed with, or else nothing. */
export function gitSaid(error: unknown): string {
  return error instanceof Failure && error.cause instanceof ProgramError && error.cause.kind === 'failed'
    ? error.cause.message
    : '';
}

/** The trace goes to a pipe, since a server could fill the disk through a file. Only a shell can add that descriptor. */
function runTraced(args: string[], options: ProgramOptions): Promise<Buffer> {
  let seen = 0;
  return runProgram('/bin/sh', ['-c', 'exec git "$@" 3>&1', 'git', ...args], {
    ...options,
    env: { ...options.env, GIT_TRACE_PACKET: '3' },
    keep(chunk) {
      const kept = seen < TRACE_BYTES ? [chunk] : [];
      seen += chunk.length;
      return kept;
    },
  });
}

/** Keys and certificates are written to `directory`, which is also where git runs. Passwords stay in its environment. */
export async function connect(
  context: SourceContext,
  address: GitAddress,
  access: Access,
  directory: string,
): Promise<GitRemote> {
  const transport = await transportFor(context, address, access, directory);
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
    async run(args, { timeoutMs, signal = context.signal, trace }) {
      const options = { env, cwd: directory, timeoutMs, signal };
      try {
        return (await (trace ? runTraced(args, options) : runProgram('git', args, options))).toString();
      } catch (error) {
        if (transport.relay?.failure) throw notConnected(address.url, transport.relay.failure);
        throw error instanceof ProgramError
          ? unavailable(shown(address.url), explain(error, directory), { cause: error })
          : error;
      }
    },
    close: () => transport.relay?.close(),
  };
  // Git's own protocol has no setting for a time-out, so a dead server is found out by a short question.
  if (address.url.protocol === 'git:')
    await remote.run(['ls-remote', '--heads', '--', remote.url, 'HEAD'], { timeoutMs: context.options.timeoutMs });
  return remote;
}
