import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { LOOPBACK } from '../../../src/sandbox/addresses.js';
import type { Daemon } from '../../../src/sandbox/workspace.js';
import { eventually } from '../../support/wait.js';

async function listenersOf({ pid }: Daemon) {
  const { stdout } = await promisify(execFile)('ss', ['-Hltnp']);
  const own = stdout.split('\n').filter((line) => line.includes(`pid=${pid},`));
  return own.map((line) => line.split(/\s+/)[3]);
}

/** Waits until the daemon has this many listeners, and ends it if one is not on loopback. */
export async function listensOnLoopback(daemon: Daemon, count: number) {
  const addresses = await eventually(
    async () => {
      daemon.throwIfEnded();
      const found = await listenersOf(daemon);
      return found.length >= count && found;
    },
    () => `${daemon.name} to listen:\n${daemon.logTail()}`,
  );
  const others = addresses.filter((address) => !address.startsWith(`${LOOPBACK}:`));
  if (others.length > 0) await daemon.kill();
  expect(others, `what ${daemon.name} listens on besides loopback; see docs/internals/testing.md`).to.eql([]);
}
