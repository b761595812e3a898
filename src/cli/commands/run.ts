import { availableParallelism, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError, type Option } from 'commander';
import { parseDuration } from '../../api/duration.js';
import { messageOf } from '../../api/failure.js';
import { parseLabelSelector } from '../../api/selector.js';
import { makeScratch } from '../../helm/scratch.js';
import type { OperatorConfig } from '../../release/config.js';
import { ANY_PUBLIC } from '../../source/allowed-sources.js';
import { RELEASE_SELECTIONS, type ReleaseSelection } from '../../telemetry/release-series.js';
import type { Environment } from '../environment.js';
import { checked, programPath, setting, withExamples } from '../flags.js';

interface RunFlags {
  kubeconfig?: string;
  context?: string;
  watchNamespace?: string[];
  selector?: string;
  operatorNamespace?: string;
  clusterId?: string;
  chartRoot?: string;
  cacheDir?: string;
  cacheSize: number;
  helm: string;
  kustomize: string;
  sops: string;
  concurrency: number;
  renderMemory: number;
  sourceTimeout: number;
  leaderElect: boolean;
  multiTenant: boolean;
  allowRemoteSchemas: boolean;
  defaultServiceAccount?: string;
  allowedSource?: string[];
  allowedCluster?: string[];
  allowedNotifier?: string[];
  listen?: { host: string | undefined; port: number };
  releaseMetrics: ReleaseSelection;
  logLevel: string;
}

const MIN_RENDER_MEMORY = 2 ** 28;
/** The container's limit. A machine without one has other uses for its memory too. */
const MEMORY_LIMIT = Math.min(process.constrainedMemory() || Infinity, totalmem(), 2 ** 33);

export const DEFAULTS = {
  cacheSizeBytes: 2 ** 30,
  sourceTimeoutMs: 30_000,
  concurrency: Math.min(availableParallelism() + 1, 8),
  renderMemoryBytes: Math.max(Math.floor((MEMORY_LIMIT * 5) / 8), MIN_RENDER_MEMORY),
};

const size = checked('Write a size such as 512Mi or 2Gi.', (text) => {
  const [, amount, unit = '', binary] = /^(\d+(?:\.\d+)?)(?:([KMGT])(i)?B?)?$/.exec(text) ?? [];
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? 'KMGT'.indexOf(unit) + 1 : 0);
});

function renderMemory(text: string): number {
  if (size(text) < MIN_RENDER_MEMORY) throw new InvalidArgumentError('Write 256Mi or more.');
  return Math.floor(size(text));
}

const address = checked('Write HOST:PORT, such as 127.0.0.1:8080 or :8080.', (text) => {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  return Number(port) <= 65_535 && { host: host || undefined, port: Number(port) };
});

const isUrl = (text: string): boolean => URL.canParse(text) && new URL(text).host !== '';

const url = checked('Write a URL, such as https://example.com/team.', (text) => isUrl(text) && text);

const source = checked(
  `Write a URL, such as https://example.com/team, or ${ANY_PUBLIC}.`,
  (text) => (text === ANY_PUBLIC || isUrl(text)) && text,
);

const namespaceName = checked(
  "Write a namespace's name: up to 63 lower-case letters, digits and dashes.",
  (text) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text) && text,
);

const accountName = checked(
  "Write a ServiceAccount's name, without its namespace.",
  (text) => /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(text) && text,
);

function selector(text: string): string {
  try {
    parseLabelSelector(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

/**
 * Repeated, or separated by commas, which is the only way in an environment variable. An empty item is refused like any
 * other bad one: these lists are limits, and an empty list lifts its limit.
 */
function repeatable(flags: string, description: string, parse: (text: string) => string): Option {
  return setting(flags, `${description} (repeatable)`).argParser((text: string, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    ...text.split(',').map((item) => parse(item.trim())),
  ]);
}

/** `--flag`, or `--flag=false`; commander alone would take `WINDVANE_FLAG=false` for true. */
function toggle(flag: string, description: string): Option {
  return setting(`${flag} [boolean]`, description)
    .default(false)
    .preset('true')
    .argParser((text) => {
      if (!/^(true|false|1|0|)$/i.test(text)) throw new InvalidArgumentError('Write true or false.');
      return /^(true|1)$/i.test(text);
    });
}

const OPTIONS = [
  setting('--kubeconfig <path>', "kubeconfig file (default: as kubectl, then the pod's account)"),
  setting('--context <name>', 'kubeconfig context'),
  repeatable('--watch-namespace <name>', 'act in this namespace only, with namespaced rights', namespaceName),
  setting(
    '--selector <labels>',
    'act only on HelmReleases, sets and Notifiers with these labels, as one shard',
  ).argParser(selector),
  setting(
    '--operator-namespace <name>',
    "where the lease is kept (default: the pod's or context's namespace)",
  ).argParser(namespaceName),
  setting('--cluster-id <id>', 'names this cluster on remote releases (default: the UID of kube-system)').argParser(
    checked(
      'Write up to 63 letters, digits and dashes.',
      (text) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/i.test(text) && text,
    ),
  ),
  setting('--chart-root <directory>', 'allow chart.path below this directory (default: local paths are off)'),
  setting('--cache-dir <directory>', 'where charts are cached (default: a temporary directory)'),
  setting('--cache-size <size>', 'limit of the chart cache').default(DEFAULTS.cacheSizeBytes, '1Gi').argParser(size),
  setting('--helm <path>', 'the helm program').default('helm', 'on PATH'),
  setting('--kustomize <path>', 'the kustomize program, for post-renderers').default('kustomize', 'on PATH'),
  setting('--sops <path>', 'the sops program, for decryption').default('sops', 'on PATH'),
  setting('--concurrency <count>', 'renders at once')
    .default(DEFAULTS.concurrency, 'cores + 1, at most 8')
    .argParser(checked('Write a whole number of at least 1.', (text) => /^\d+$/.test(text) && Number(text))),
  setting('--render-memory <size>', 'what renders and unpacked charts may take together')
    .default(DEFAULTS.renderMemoryBytes, "5/8 of the container's limit")
    .argParser(renderMemory),
  setting('--source-timeout <duration>', 'how long a source may stay silent')
    .default(DEFAULTS.sourceTimeoutMs, '30s')
    .argParser(
      checked(
        'Write a duration such as 30s, of at most 1h.',
        (text) => (parseDuration(text) ?? 0) <= 3_600_000 && parseDuration(text),
      ),
    ),
  toggle('--leader-elect', 'act only while holding a Lease, so that replicas can stand by'),
  toggle('--multi-tenant', 'always impersonate, and refuse what tenants must not reach'),
  toggle(
    '--allow-remote-schemas',
    "let helm load the URLs in a chart's values.schema.json, except with --multi-tenant",
  ),
  setting('--default-service-account <name>', 'the account of releases that name none').argParser(accountName),
  repeatable(
    '--allowed-source <url>',
    `fetch charts only from below this URL; "${ANY_PUBLIC}" stands for all public addresses`,
    source,
  ),
  repeatable('--allowed-cluster <url>', 'deploy only to remote clusters below this URL', url),
  repeatable(
    '--allowed-notifier <url>',
    `send notifications only to below this URL; "${ANY_PUBLIC}" stands for all public addresses`,
    source,
  ),
  setting('--listen <host:port>', 'serve /healthz, /readyz and /metrics here (default: not at all)').argParser(address),
  setting('--release-metrics <which>', 'the releases that have metrics of their own')
    .choices(RELEASE_SELECTIONS)
    .default('all'),
  setting('--log-level <level>', 'least level to log').choices(['debug', 'info', 'warn', 'error']).default('info'),
];

async function run(flags: RunFlags, { env, signal }: Environment): Promise<void> {
  // On a large node V8 lets the heap grow to four times what is live before it collects, whatever the pod asked for.
  setFlagsFromString('--heap-growing-percent=30');
  // Loaded here, so that the other commands start without the operator's weight.
  const [{ runReplica }, { Operator }, { loadConnection }, { serveEndpoints }, { createLogger }, { Metrics }] =
    await Promise.all([
      import('../../operator/replica.js'),
      import('../../manager/operator.js'),
      import('../../kube/kubeconfig.js'),
      import('../../telemetry/endpoints.js'),
      import('../../telemetry/logger.js'),
      import('../../telemetry/metrics.js'),
    ]);
  const { OWN_KINDS } = await import('../../api/crds.js');
  const connection = await loadConnection({ ...flags, env, signal });
  const scratch = flags.cacheDir ? undefined : await makeScratch('cache');
  const cacheDir = scratch?.path ?? resolve(flags.cacheDir ?? '');
  const config: OperatorConfig = {
    ...flags,
    env,
    cacheDir,
    helm: programPath(flags.helm),
    kustomize: programPath(flags.kustomize),
    sops: programPath(flags.sops),
    chartRoot: flags.chartRoot ? resolve(flags.chartRoot) : undefined,
    watchNamespaces: [...new Set(flags.watchNamespace)],
    operatorNamespace: flags.operatorNamespace ?? connection.namespace ?? 'default',
    cacheSizeBytes: flags.cacheSize,
    renderMemoryBytes: flags.renderMemory,
    sourceTimeoutMs: flags.sourceTimeout,
    allowedSources: flags.allowedSource ?? [],
    allowedClusters: flags.allowedCluster ?? [],
    allowedNotifiers: flags.allowedNotifier ?? [],
  };
  const logger = createLogger(flags.logLevel);
  const metrics = new Metrics(flags.releaseMetrics);
  metrics.includeProcess();
  let unreadyBecause = (): string | undefined => 'starting';
  try {
    const endpoints = flags.listen && (await serveEndpoints(flags.listen, metrics, () => unreadyBecause()));
    logger.info({ server: connection.server, port: endpoints?.port }, 'started');
    const replica = runReplica(
      Operator,
      { config, connection, logger, metrics, requiredKinds: OWN_KINDS, election: flags.leaderElect ? {} : undefined },
      signal,
    );
    unreadyBecause = replica.unreadyBecause;
    await replica.done.finally(() => endpoints?.close());
    logger.info('stopped');
  } finally {
    await scratch?.remove();
  }
}

export function addRun(program: Command, environment: Environment): void {
  const command = program.command('run').description('run the operator');
  for (const option of OPTIONS) command.addOption(option);
  withExamples(
    command,
    'windvane run --context staging --chart-root ./charts',
    'windvane run --leader-elect --listen :8080',
  ).action((flags: RunFlags) => run(flags, environment));
}
