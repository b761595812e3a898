import axe from 'axe-core';
import { expect } from 'chai';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from './browser.js';
import { cliIn } from './cli.js';
import { eventually } from './wait.js';

const ACTION_TIMEOUT_MS = 45_000;

/** Starts the built `windvane ui` in a scene's namespace, until the scene closes. Gives it with its URL. */
export async function startUi(scene, args: string[] = [], options = {}) {
  const ui = await cliIn(scene).start(['ui', '--no-open', ...args], options);
  const stop = () => {
    ui.child.kill('SIGINT');
    return ui.done;
  };
  scene.onClose(stop);
  const [, url] = await ui.shows(/^(.*)\n/);
  return { ...ui, url, stop };
}

/** Waits until what a person can read in that part of the page matches. Gives the match. */
export function shows(page: Page, pattern: RegExp, selector = 'main') {
  let text = '';
  return eventually(
    async () => {
      text = await page.locator(selector).innerText({ timeout: 1000 });
      return pattern.exec(text);
    },
    () => `${pattern} in ${selector}:\n${text}`,
  );
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

/** Agrees in the dialog that is open. */
export const confirm = (page: Page) => page.locator('dialog button[type=submit]').click();

/** Fails on any fault that axe finds, and if the page is wider than its window. */
export async function expectUsable(page: Page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run()');
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
  expect(faults, page.url()).to.eql([]);
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth'), page.url()).to.be.at.most(0);
}

/**
 * One browser for the tests of a `describe`. The function that it gives opens a URL in a new window, which closes with
 * the test. A script error, or a breach of the content security policy, fails that test.
 */
export function useBrowser() {
  let browser: Browser;
  let faults: string[] = [];
  before(async function () {
    // The first run downloads it.
    this.timeout(600_000);
    browser = await launchBrowser();
  });
  afterEach(async () => {
    const found = faults;
    faults = [];
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(found).to.eql([]);
  });
  after(() => browser?.close());
  return async (url: string, options = {}) => {
    const page = await browser.newPage({ reducedMotion: 'reduce', ...options });
    page.setDefaultTimeout(ACTION_TIMEOUT_MS);
    page.on('pageerror', (error) => faults.push(String(error)));
    page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    await page.goto(url);
    return page;
  };
}
