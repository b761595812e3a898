import { appendFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { secretFree, words } from '../../api/masked.js';
import { linkedAbort } from '../../kube/timing.js';
import { Operator } from '../../manager/operator.js';
import { runReplica } from '../../operator/replica.js';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.js';
import { createLogger } from '../../telemetry/logger.js';
import { Metrics } from '../../telemetry/metrics.js';
import { releaseRow } from '../../views/list.js';
import { listReleases } from '../../views/reader.js';
import { DEFAULTS } from '../commands/run.js';
import { ANY_PORT } from '../commands/ui.js';
import { releaseTable } from '../draw/table.js';
import type { Environment } from '../environment.js';
import { installCrds } from '../install-crds.js';
import { shellWord } from '../output.js';
import { inSession, type Session } from '../session.js';
import { BLANK, type Line, styled } from '../terminal.js';
import { type Page, startPage } from '../ui/ui.js';
import { EXAMPLES, Tour } from './tour.js';

const THINGS_TO_TRY = [
  'windvane status web',
  'helm history web',
  `windvane diff -f ${shellWord(join(EXAMPLES, 'install.yaml'))}`,
  'windvane freeze --reason "trying it out"',
  'windvane rollback web',
  'windvane unfreeze',
  'windvane history web',
  `kubectl patch wvr legacy --type merge -p '{"spec":{"values":{"image":"sim/crash:1"}}}'`,
  'windvane status legacy --watch',
  'windvane graph -A',
  'windvane status set/site --watch',
];

/** A directory with this program and the sandbox's helm and kubectl, for a person who has none of them on PATH. */
async function makeToolbox({ directory, programs }: Sandbox): Promise<string> {
  const toolbox = join(directory, 'bin');
  await mkdir(toolbox, { recursive: true });
  for (const [name, path] of Object.entries(programs)) await symlink(path, join(toolbox, name));
  const self = [process.execPath, fileURLToPath(new URL('../main.js', import.meta.url))].map(shellWord).join(' ');
  const script = `#!/bin/sh\nexport WINDVANE_CHART_ROOT=${shellWord(EXAMPLES)}\nexec ${self} "$@"\n`;
  await writeFile(join(toolbox, 'windvane'), script, { mode: 0o755 });
  return toolbox;
}

async function invitation(sandbox: Sandbox, log: string, pageUrl: string): Promise<Line[]> {
  const commands = [
    `export KUBECONFIG=${shellWord(sandbox.kubeconfig)}`,
    `export PATH=${shellWord(await makeToolbox(sandbox))}:"$PATH"`,
    ...THINGS_TO_TRY,
  ];
  return [
    BLANK,
    [styled('bold', 'The cluster stays up. Its page has a failing release, a held plan, dependencies and a fleet:')],
    [styled('cyan', words`   ${secretFree(pageUrl)}`)],
    BLANK,
    [styled('bold', 'In another terminal, try:')],
    ...commands.map((command) => [styled('cyan', words`   ${secretFree(command)}`)]),
    BLANK,
    words`The operator logs to ${secretFree(log)}. Press Ctrl-C to stop and remove everything.`,
  ];
}

async function showOn(sandbox: Sandbox, session: Session, once: boolean): Promise<void> {
  const { client, env, terminal } = session;
  await installCrds(client);
  const log = join(sandbox.directory, 'windvane.log');
  const config = {
    ...DEFAULTS,
    ...sandbox.programs,
    env,
    chartRoot: EXAMPLES,
    cacheDir: join(sandbox.directory, 'charts'),
    operatorNamespace: session.namespace,
    watchNamespaces: [],
    multiTenant: false,
    allowedSources: [],
    allowedClusters: [],
    // The tour does not wait for more news to make a digest of.
    notifyTiming: { quiet: 200, pausePerEvent: 0 },
  };
  const logger = createLogger('info', { write: (line) => appendFileSync(log, line) });
  const end = linkedAbort(session.signal);
  const operator = runReplica(
    Operator,
    { config, connection: client.connection, logger, metrics: new Metrics() },
    end.signal,
  );
  let page: Page | undefined;
  try {
    const tour = new Tour(session, sandbox);
    await tour.run();
    const rows = (await listReleases(session, session.namespace)).map(releaseRow);
    terminal.print(BLANK, ...releaseTable(rows, { width: terminal.columns }));
    if (once) return;
    await tour.leaveThingsToSee();
    page = await startPage(session, { ...sandbox.programs, chartRoot: EXAMPLES, listen: ANY_PORT });
    terminal.printAll(await invitation(sandbox, log, page.url));
    await operator.done;
  } finally {
    page?.close();
    end.abort();
    await operator.done;
  }
}

/** Start-up cannot be cancelled, but the sandbox removes whatever it has made when this process ends. */
async function startOrExit({ env, signal, terminal }: Environment): Promise<Sandbox> {
  const exit = (): never => process.exit();
  signal.throwIfAborted();
  signal.addEventListener('abort', exit);
  try {
    return await startSandbox({ env, onProgress: (line) => terminal.print([styled('dim', secretFree(line))]) });
  } finally {
    signal.removeEventListener('abort', exit);
  }
}

export async function demo({ once = false }: { once?: boolean }, environment: Environment): Promise<void> {
  const { terminal } = environment;
  terminal.print(
    [styled('bold', 'Windvane demo')],
    words`A real Kubernetes control plane and real Helm releases, on this machine. Pods are simulated: no container runs.`,
    words`Your own clusters are not touched. The chart and the manifests are in ${secretFree(EXAMPLES)}.`,
    BLANK,
  );
  const sandbox = await startOrExit(environment);
  try {
    await inSession({ kubeconfig: sandbox.kubeconfig }, environment, (session) => showOn(sandbox, session, once));
  } finally {
    await sandbox.stop();
    terminal.print(BLANK, [styled('dim', 'Stopped the cluster and removed its files.')]);
  }
}
