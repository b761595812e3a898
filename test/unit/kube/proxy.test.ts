import { join } from 'node:path';
import { expect } from 'chai';
import { loadConnection } from '../../../src/kube/kubeconfig.js';
import { proxyToCluster } from '../../../src/kube/proxy.js';
import { kubeconfigFor } from '../../support/fixtures/accounts.js';
import { workbench } from '../../support/source/workbench.js';

const PROXY = 'http://proxy.example.com:3128/';

describe('the proxy to a cluster', () => {
  const bench = workbench();

  for (const [NO_PROXY, direct, proxied] of [
    ['', ['localhost', '127.0.0.2:6443', '[::1]'], ['a.localhost', 'example.com']],
    [' Example.com ,', ['example.com', 'a.example.com:6443'], ['notexample.com']],
    ['.example.com,*.test', ['a.example.com', 'a.test'], ['example.com', 'test']],
    ['example.com:6443,example.org:443', ['example.com:6443', 'example.org'], ['example.com']],
    ['192.0.2.0/24,198.51.100.1:6443', ['192.0.2.7', '198.51.100.1:6443'], ['192.0.3.1', '198.51.100.1']],
    ['2001:db8:0::1,[2001:db8::2]:6443', ['[2001:db8::1]', '[2001:db8::2]:6443'], ['[2001:db8::2]']],
    ['*', ['example.com'], []],
  ] as const) {
    it(`follows client-go's rules for NO_PROXY="${NO_PROXY}"`, () => {
      const isDirect = (host: string) => !proxyToCluster(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY });
      expect([...direct, ...proxied].filter(isDirect)).to.deep.equal(direct);
    });
  }

  it('is named, but not quoted, when it is of no known kind', () => {
    const find = () => proxyToCluster(new URL('https://example.com'), { HTTPS_PROXY: 'socks4://me:hunter2@proxy' });
    expect(find).to.throw(/^HTTPS_PROXY is not a URL that starts with http:\/\/, https:\/\/ or socks5:\/\/$/);
  });

  it("comes from the environment everywhere but in the operator's pod", async () => {
    const text = kubeconfigFor({ server: 'https://kubernetes.default.svc', caCertificate: '' }, {});
    const kubeconfig = join(bench.directory({ config: text }), 'config');
    const proxyWith = async (env: object, attend?) =>
      (await loadConnection({ kubeconfig, env: { HTTPS_PROXY: PROXY, ...env }, attend })).proxyUrl;
    const inPod = { KUBERNETES_SERVICE_HOST: '127.0.0.1' };
    expect(await proxyWith({})).to.equal(PROXY);
    expect(await proxyWith(inPod, (login) => login())).to.equal(PROXY);
    expect(await proxyWith(inPod)).to.equal(undefined);
  });
});
