import { type StdioOptions, spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { dig, type Json, objectsAt, stringAt, toJson, tryJson } from '../api/json.js';
import { decodeText } from '../api/text.js';
import { onAbort } from '../shares/abort.js';
import { parseFirstYamlDocument, YamlError } from '../yaml/yaml.js';
import type { Credentials } from './connection.js';
import { ConnectionError } from './errors.js';
import type { Entry, Exec } from './kubeconfig-file.js';
import type { Variables } from './proxy.js';

export interface PluginOptions {
  /** What the plugin inherits. */
  env: Variables;
  /** Ends a plugin that is running. */
  signal?: AbortSignal | undefined;
  /** The limit of a plugin that nobody attends. */
  pluginTimeoutMs?: number | undefined;
  /**
   * Given when a person runs the command, and may have to answer a prompt or a browser. The plugin then runs within this
   * function, with our standard error, our terminal and no time limit.
   */
  attend?: (<T>(login: () => Promise<T>) => Promise<T>) | undefined;
}

interface Invocation extends PluginOptions {
  command: string;
  exec: Exec;
  interactive: boolean;
}

/** A cluster's entry, and a reader of its authority. */
interface Cluster {
  cluster: Entry<'cluster'>;
  ca: (() => Promise<string>) | undefined;
}

const DEFAULT_TIMEOUT_MS = 30_000;
/** Credentials are renewed this long before they expire, so that helm is not started with their last moments. */
const EXPIRY_MARGIN_MS = 10_000;
const MAX_STDERR_CHARS = 500;
const MAX_OUTPUT_BYTES = 1024 * 1024;

/** It never names the arguments, which may hold a client secret, and no request is repeated for it. */
function fault(command: string, cause: string): ConnectionError {
  return new ConnectionError(`the credential plugin ${command} ${cause}`.trim(), true);
}

function run(invocation: Invocation): Promise<string> {
  const { command, exec, interactive, env, signal, attend, pluginTimeoutMs = DEFAULT_TIMEOUT_MS } = invocation;
  signal?.throwIfAborted();
  const stdio: StdioOptions = [interactive ? 'inherit' : 'ignore', 'pipe', attend ? 'inherit' : 'pipe'];
  const child = spawn(command, exec.args, { env, stdio });
  let stdout = Buffer.alloc(0);
  let stderr = '';
  let timer: NodeJS.Timeout | undefined;
  let stopListening: (() => void) | undefined;
  return new Promise<string>((resolve, reject) => {
    const fail = (cause: string): void => reject(fault(command, cause));
    if (!attend) timer = setTimeout(fail, pluginTimeoutMs, `did not finish within ${pluginTimeoutMs / 1000}s`);
    stopListening = onAbort(signal, () => fail('was stopped'));
    child.stdout?.on('data', (chunk: Buffer) => {
      stdout = Buffer.concat([stdout, chunk]);
      if (stdout.length > MAX_OUTPUT_BYTES) fail('printed too much');
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-MAX_STDERR_CHARS);
    });
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      if (code !== 'ENOENT') fail(`could not be started (${code})`);
      else fail(`was not found. ${exec.installHint || 'Install it, or correct "command" in the kubeconfig'}`);
    });
    child.on('close', (code, killedBy) =>
      code === 0 ? resolve(decodeText(stdout)) : fail(`failed (${code ?? killedBy}) ${stderr.trim()}`),
    );
  }).finally(() => {
    clearTimeout(timer);
    stopListening?.();
    // One that prompts gets the chance to put the terminal back. Neither it nor its children keep this process alive.
    if (child.pid) child.kill(attend ? 'SIGTERM' : 'SIGKILL');
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.unref();
  });
}

/** client-go takes YAML as well as JSON. */
function parseOutput(text: string): Json | undefined {
  try {
    return tryJson(text) ?? parseFirstYamlDocument(text);
  } catch (error) {
    if (error instanceof YamlError) return undefined;
    throw error;
  }
}

/** What `provideClusterInfo` tells a plugin. */
async function describe({ cluster: { body }, ca }: Cluster): Promise<object> {
  const pem = await ca?.();
  const config = objectsAt(body, 'extensions').find((entry) => entry.name === 'client.authentication.k8s.io/exec');
  return {
    server: body.server,
    'tls-server-name': body['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': body['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': pem && Buffer.from(pem).toString('base64'),
    'proxy-url': body['proxy-url'] || undefined,
    config: config?.extension,
  };
}

/**
 * A kubeconfig's `exec` entry. What it issues is kept until it expires or is refused. `directory` is where a relative
 * command is.
 */
export function execPlugin(
  exec: Exec,
  cluster: Cluster,
  directory: string,
  options: PluginOptions,
): (refused: boolean) => Promise<Credentials> {
  const command = exec.command.includes('/') ? resolve(directory, exec.command) : exec.command;
  const login = async (): Promise<string> => {
    if (!command) throw fault('of the kubeconfig', 'has no "command"');
    const interactive = Boolean(options.attend) && exec.interactiveMode !== 'Never' && isatty(0);
    if (exec.interactiveMode === 'Always' && !interactive)
      throw fault(command, 'needs a terminal (interactiveMode: Always), and has none');
    const spec = { interactive, cluster: exec.provideClusterInfo ? await describe(cluster) : undefined };
    const env = {
      ...options.env,
      ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: toJson({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    };
    return run({ ...options, command, exec, interactive, env });
  };
  let issued: Credentials | undefined;
  let renewAt = 0;
  return async (refused) => {
    if (issued && !refused && Date.now() < renewAt) return issued;
    issued = undefined;
    const status = dig(parseOutput(await (options.attend?.(login) ?? login())), 'status');
    const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((key) => stringAt(status, key));
    if (!token && !(cert && key)) throw fault(command, 'printed no token and no certificate');
    renewAt = Date.parse(stringAt(status, 'expirationTimestamp') ?? '') - EXPIRY_MARGIN_MS || Number.POSITIVE_INFINITY;
    issued = { token, cert, key };
    return issued;
  };
}
