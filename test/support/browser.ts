import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { findOnPath } from '../../src/api/on-path.js';
import { unpackedPackages } from './debian.js';

/** Chromium then finds no host but loopback, whatever it or a page asks for. */
const ARGUMENTS = [
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--no-proxy-server',
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

async function unpackedChromium() {
  const root = await unpackedPackages('chromium', 'fonts-dejavu-core');
  const triplet = join(
    root,
    'usr/lib',
    (await readdir(join(root, 'usr/lib'))).find((name) => name.endsWith('-linux-gnu')) ?? '',
  );
  const fonts = [join(root, 'usr/share/fonts'), '/usr/share/fonts'].map((path) => `<dir>${path}</dir>`).join('');
  const FONTCONFIG_FILE = join(root, 'fonts.conf');
  const machine = '<include ignore_missing="yes">/etc/fonts/fonts.conf</include>';
  await writeFile(
    FONTCONFIG_FILE,
    `<fontconfig>${machine}${fonts}<cachedir>${root}/font-cache</cachedir></fontconfig>`,
  );
  const LD_LIBRARY_PATH = [triplet, join(triplet, 'pulseaudio'), triplet.replace('/usr/lib/', '/lib/')].join(':');
  return {
    executablePath: join(root, 'usr/lib/chromium/chromium'),
    env: { ...process.env, LD_LIBRARY_PATH, FONTCONFIG_FILE },
  };
}

/** `chromium` or `google-chrome` from PATH, or else Debian's Chromium. */
export async function launchBrowser(): Promise<Browser> {
  const executablePath =
    (await findOnPath('google-chrome', process.env)) ?? (await findOnPath('chromium', process.env));
  return chromium.launch({ args: ARGUMENTS, ...(executablePath ? { executablePath } : await unpackedChromium()) });
}
