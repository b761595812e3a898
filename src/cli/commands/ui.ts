import { type Command, Option } from 'commander';
import type { Environment } from '../environment.js';
import { checked, clusterCommand, setting, withExamples } from '../flags.js';
import { withToolOptions } from './diff.js';

export const ANY_PORT = { host: '127.0.0.1', port: 0 };

const LOOPBACK = /^(127(?:\.\d{1,3}){3}|localhost|\[::1\]):(\d{1,5})$/;

export function addUi(program: Command, environment: Environment): void {
  const address = checked('Write a loopback address and a port, such as 127.0.0.1:8080.', (text) => {
    const [, host = '', port = ''] = LOOPBACK.exec(text) ?? [];
    return Boolean(host) && Number(port) < 2 ** 16 && { host, port: Number(port) };
  });
  const listen = new Option('--listen <address>', 'where the page is served')
    .default(ANY_PORT, 'a free port of 127.0.0.1')
    .argParser(address);
  const command = clusterCommand(
    program,
    'ui',
    'show releases, plans and fleets in a browser',
    'only this namespace (default: all that you may see)',
  )
    .addOption(listen)
    .option('--read-only', 'refuse every action')
    .option('--no-open', 'only print the URL');
  withToolOptions(command).addOption(
    setting('--default-service-account <name>', 'the account of releases that name none'),
  );
  withExamples(
    command,
    'windvane ui',
    'windvane ui -n shop --read-only',
    'windvane ui --listen 127.0.0.1:8080 --no-open',
  ).action(async (flags) => (await import('../ui/ui.js')).ui(flags, environment));
}
