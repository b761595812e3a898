import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { dig, type JsonObject, objectsAt, stringAt, tryJson } from '../api/json.js';
import type { Credentials } from './connection.js';
import { ConnectionError } from './errors.js';

export interface PluginOptions {
  /** What the plugin inherits. */
  env: Readonly<Record<string, string | undefined>>;
  /** Ends a plugin that is running. */
  signal?: AbortSignal | undefined;
  pluginTimeoutMs?: number | undefined;
}

const DEFAULT_TIMEOUT_MS = 30_000;
/** Credentials are renewed this long before they expire, so that helm is not started with their last moments. */
const EXPIRY_MARGIN_MS = 10_000;
const MAX_STDERR_CHARS = 500;

function run(command: string, args: string[], options: PluginOptions): Promise<string> {
  const { env, signal, pluginTimeoutMs: timeout = DEFAULT_TIMEOUT_MS } = options;
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { env, signal, timeout, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      // The error's own message repeats the arguments, which may hold a client secret.
      const cause = error.killed
        ? `did not finish within ${timeout / 1000}s`
        : `failed (${error.code ?? error.signal}) ${stderr.trim().slice(-MAX_STDERR_CHARS)}`.trim();
      reject(new ConnectionError(`the credential plugin ${command} ${cause}`, true));
    });
    child.stdin?.end();
  });
}

/**
 * A kubeconfig's `exec` entry. What it issues is kept until it expires or is refused. `cluster` is the kubeconfig's
 * entry, and `directory` is where a relative command is.
 */
export function execPlugin(
  exec: JsonObject,
  { cluster, directory }: { cluster: JsonObject; directory: string },
  options: PluginOptions,
): (refused: boolean) => Promise<Credentials> {
  const name = stringAt(exec, 'command') ?? '';
  const command = name.includes('/') ? resolve(directory, name) : name;
  const args = Array.isArray(exec.args) ? exec.args.map(String) : [];
  const config = objectsAt(cluster, 'extensions').find((entry) => entry.name === 'client.authentication.k8s.io/exec');
  const spec = {
    interactive: false,
    cluster: exec.provideClusterInfo ? { ...cluster, extensions: undefined, config: config?.extension } : undefined,
  };
  const env = {
    ...options.env,
    ...Object.fromEntries(objectsAt(exec, 'env').map((entry) => [entry.name, String(entry.value)])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  let issued: Credentials | undefined;
  let renewAt = 0;
  return async (refused) => {
    if (issued && !refused && Date.now() < renewAt) return issued;
    issued = undefined;
    const status = dig(tryJson(await run(command, args, { ...options, env })), 'status');
    const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((key) => stringAt(status, key));
    if (!token && !(cert && key))
      throw new ConnectionError(`the credential plugin ${command} printed no token and no certificate`, true);
    renewAt = Date.parse(stringAt(status, 'expirationTimestamp') ?? '') - EXPIRY_MARGIN_MS || Number.POSITIVE_INFINITY;
    issued = { token, cert, key };
    return issued;
  };
}
