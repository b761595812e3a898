import { expect } from 'chai';
import { Command } from 'commander';
import { addRun } from '../../../src/cli/commands/run.js';

/** Each flag, a text for it, and what that stands for if not itself. */
const SETTINGS = [
  ['kubeconfig', '/etc/kubeconfig'],
  ['context', 'staging'],
  ['watch-namespace', 'a, b', ['a', 'b']],
  ['selector', 'shard in (a, b)'],
  ['operator-namespace', 'system'],
  ['cluster-id', 'main'],
  ['chart-root', '/charts'],
  ['cache-dir', '/cache'],
  ['cache-size', '1.5Gi', 1.5 * 2 ** 30],
  ['helm', '/opt/helm'],
  ['kustomize', '/opt/kustomize'],
  ['sops', '/opt/sops'],
  ['concurrency', '20', 20],
  ['render-memory', '1Gi', 2 ** 30],
  ['source-timeout', '1m30s', 90_000],
  ['leader-elect', 'true', true],
  ['multi-tenant', '1', true],
  ['allow-remote-schemas', 'TRUE', true],
  ['default-service-account', 'deployer'],
  ['allowed-source', 'https://example.com/a,oci://example.com', ['https://example.com/a', 'oci://example.com']],
  ['allowed-cluster', 'https://example.com:6443', ['https://example.com:6443']],
  ['allowed-notifier', 'https://example.com/hooks,public', ['https://example.com/hooks', 'public']],
  ['listen', '[::1]:8080', { host: '::1', port: 8080 }],
  ['release-metrics', 'problems'],
  ['log-level', 'debug'],
];

/** The settings by the names of their flags. The operator is not started. */
function parse(args: string[], env = {}) {
  const program = new Command().exitOverride();
  addRun(program, {});
  const run = program.commands[0].action(() => {});
  const original = process.env;
  process.env = env;
  try {
    program.parse(['run', ...args], { from: 'user' });
  } finally {
    process.env = original;
  }
  return Object.fromEntries(run.options.map((option) => [option.name(), run.getOptionValue(option.attributeName())]));
}

describe('the settings of windvane run', () => {
  it('come alike from flags and from WINDVANE_ variables', () => {
    const expected = Object.fromEntries(SETTINGS.map(([name, text, value = text]) => [name, value]));
    const variables = SETTINGS.map(([name, text]) => [`WINDVANE_${name.toUpperCase().replaceAll('-', '_')}`, text]);
    expect(parse(SETTINGS.map(([name, text]) => `--${name}=${text}`))).to.eql(expected);
    expect(parse([], Object.fromEntries(variables))).to.eql(expected);
  });

  it("take repeated flags in place of a variable's list", () => {
    const settings = parse(['--watch-namespace=a', '--watch-namespace=b'], { WINDVANE_WATCH_NAMESPACE: 'c' });
    expect(settings['watch-namespace']).to.eql(['a', 'b']);
  });

  it('have their stated defaults', () => {
    expect(parse([])).to.include({
      helm: 'helm',
      'chart-root': undefined,
      'source-timeout': 30_000,
      'leader-elect': false,
      'multi-tenant': false,
    });
  });
});
