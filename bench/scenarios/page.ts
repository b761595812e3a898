/** `windvane ui` with thousands of releases, in Chromium. No operator runs: the page reads only the resources. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { gzipSync } from 'node:zlib';
import type { Page } from 'playwright-core';
import { HELM_RELEASES, type HelmRelease } from '../../src/api/release.js';
import { MERGE_PATCH } from '../../src/kube/client.js';
import { pathOf } from '../../src/kube/objects.js';
import { launchBrowser } from '../../test/support/browser.js';
import { inParallel, type Slot, slotsFor } from '../batch.js';
import { ORIGINAL } from '../clones.js';
import { Windvane } from '../contenders/windvane.js';
import { readyBatch, secondsOf } from '../measure/measure.js';
import { ownMemoryMiB } from '../measure/processes.js';
import { say, showProgress } from '../progress.js';
import { median } from '../results.js';
import { ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const RELEASES = 5000;
const FAILING_ONE_IN = 50;
const TYPED = 'app-12 deployed';
const KEY_PAUSE_MS = 80;
/** Each key's time from the press to the next frame, as the browser's Event Timing gives it. Quicker ones are not reported. */
const WATCH_KEYS = `window.slowKeys = [];
new PerformanceObserver((list) => slowKeys.push(...list.getEntries().map(({ duration }) => duration)))
  .observe({ type: 'event', durationThreshold: 16 })`;

function failedStatus({ status }: HelmRelease, message: string): HelmRelease['status'] {
  const conditions = status?.conditions?.map((each) =>
    each.type === 'Ready' ? { ...each, status: 'False' as const, reason: 'NotReady', message } : each,
  );
  return { ...status, phase: 'FAILED', conditions };
}

async function setStatus({ admin }: Testbed, { namespace, name }: Slot, status: HelmRelease['status']): Promise<void> {
  await admin.text('PATCH', `${pathOf(HELM_RELEASES, namespace, name)}/status`, {
    body: { status },
    contentType: MERGE_PATCH,
  });
}

/** Gives the one real release, of which the others are copies. */
async function fill(testbed: Testbed, slots: Slot[]): Promise<HelmRelease> {
  const { run, admin } = testbed;
  const windvane = await Windvane.start(testbed, await packageChart(run, ownChart('small')));
  await windvane.deploy(await readyBatch(testbed, windvane, [ORIGINAL]));
  await windvane.stop();
  windvane.resources.stopWatching();
  const original = await admin.request<HelmRelease>('GET', pathOf(HELM_RELEASES, ORIGINAL.namespace, ORIGINAL.name));
  await testbed.addNamespaces(slots);
  await inParallel([...slots.entries()], async ([index, slot]) => {
    showProgress(`copying to ${slot.name}`);
    await admin.text('POST', pathOf(HELM_RELEASES, slot.namespace), {
      body: { ...original, metadata: { name: slot.name } },
    });
    const fails = index % FAILING_ONE_IN === 0;
    await setStatus(
      testbed,
      slot,
      fails ? failedStatus(original, 'Not ready: the image cannot be pulled') : original.status,
    );
  });
  return original;
}

async function slowestKeyMs(page: Page): Promise<number> {
  await page.evaluate(WATCH_KEYS);
  await page.getByRole('searchbox').focus();
  await page.keyboard.type(TYPED, { delay: KEY_PAUSE_MS });
  await page.getByText(/^[\d,]+ of [\d,]+ releases$/).waitFor();
  for (const _ of TYPED) await page.keyboard.press('Backspace', { delay: KEY_PAUSE_MS });
  await page.getByText(/^[\d,]+ releases$/).waitFor();
  return page.evaluate('Math.max(16, ...slowKeys)');
}

export async function page(run: Run): Promise<void> {
  const { releases = RELEASES, repeats } = run.options;
  const slots = slotsFor('app', releases - 1);
  const add = (measure: string, value: number, unit: string, atMost?: number): void => {
    run.results.figures.push({
      measure: `the page, ${releases} releases: ${measure}`,
      value,
      unit,
      target: atMost ? { atMost } : undefined,
    });
  };
  await Testbed.use(run, async (testbed) => {
    const original = await fill(testbed, slots);
    const browser = await launchBrowser();
    testbed.cleanUps.push(() => browser.close());
    await testbed.comeToRest();
    say('Opening the page');

    const startedAt = performance.now();
    const args = [run.program, 'ui', '--no-open', `--kubeconfig=${testbed.kubeconfig}`];
    const server = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
    testbed.cleanUps.push(() => server.kill());
    const [url] = (await once(createInterface(server.stdout), 'line', { signal: AbortSignal.timeout(60_000) })) as [
      string,
    ];
    add('from the command to its URL', (performance.now() - startedAt) / 1000, 's');

    const times = { rows: [] as number[], key: [] as number[], change: [] as number[] };
    for (let round = 0; round < repeats; round++) {
      const tab = await browser.newPage();
      times.rows.push(await secondsOf(() => tab.goto(url).then(() => tab.getByRole('rowheader').first().waitFor())));
      await tab.getByText(`${releases.toLocaleString('en')} releases`).waitFor();
      times.key.push(await slowestKeyMs(tab));
      const message = `Change ${round}`;
      const isShown = `document.querySelector('tbody').textContent.includes('${message}')`;
      await setStatus(testbed, slots[0] ?? ORIGINAL, failedStatus(original, message));
      times.change.push(
        await secondsOf(async () => {
          while (!(await tab.evaluate(isShown))) await tab.evaluate('new Promise(requestAnimationFrame)');
        }),
      );
      await tab.close();
    }
    add(`first rows, slowest of ${repeats} new windows`, Math.max(...times.rows), 's', 2);
    add('slowest key in the search, median of those', median(times.key), 'ms', 100);
    add('from a change to its row, slowest', Math.max(...times.change), 's', 1);
    add(
      'all script, compressed',
      gzipSync(await (await fetch(url.replace('/?', '/main.js?'))).text()).length / 1024,
      'KiB',
      300,
    );
    add("the server's memory", ownMemoryMiB(server.pid ?? 0), 'MiB');
  });
}
