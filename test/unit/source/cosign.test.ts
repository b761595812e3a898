import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { pinnedProgram } from '../../support/programs.js';
import { startProxy } from '../../support/servers/http-proxy.js';
import { registryProgram, startRegistry } from '../../support/servers/registry.js';
import { identityToken, startSigstore } from '../../support/servers/sigstore.js';
import { chartFiles } from '../../support/source/fixtures.js';
import { fromRepository, now, secret } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const issuer = 'https://ci.example.com';
const subject = 'https://git.example.com/shop/web/release.yaml@refs/tags/v1.0.0';

const VERSIONS = {
  '2.6.0': {
    withKey: ['--tlog-upload=false'],
    keyless: ({ url }) => [`--fulcio-url=${url}`, `--rekor-url=${url}`, '--insecure-skip-verify'],
  },
  '3.0.4': {
    withKey: ['--tlog-upload=false', '--use-signing-config=false'],
    keyless: () => ['--signing-config=config.json', '--trusted-root=root.json'],
  },
};

for (const [version, flags] of Object.entries(VERSIONS)) {
  describe(`verification of signatures by cosign ${version}`, () => {
    const program = () => pinnedProgram('cosign', `cosign=${version}`);
    const bench = workbench(program, registryProgram);

    /** A registry with versions 1.0.0 and 2.0.0 of a chart, and the real cosign to sign them. */
    async function signing() {
      const [registry, proxy] = [bench.closing(await startRegistry()), bench.closing(await startProxy())];
      const [home, source] = [bench.directory(), bench.source()];
      // Anything but loopback would be asked through the proxy, which lets nothing out.
      const proxies = { HTTPS_PROXY: proxy.url, HTTP_PROXY: proxy.url };
      const env = { ...proxies, HOME: home, COSIGN_PASSWORD: '', TUF_MIRROR: `http://${registry.adminHost}` };
      const cosign = async (...args: string[]) => {
        await promisify(execFile)(await program(), args, { cwd: home, env });
        expect(proxy.targets).to.eql([]);
      };
      const [first, second] = await Promise.all(
        ['1.0.0', '2.0.0'].map((each) => registry.push(bench.directory(chartFiles('web', each)))),
      );
      return {
        registry,
        first,
        second,
        cosign,
        read: (name: string) => readFileSync(join(home, name)),
        write: (name: string, content: string) => writeFileSync(join(home, name), content),
        sign: (command: string, digest: string, ...args: string[]) =>
          cosign(command, '--yes', '--allow-http-registry', ...args, `${registry.adminHost}/charts/web@${digest}`),
        resolve(wanted: string, keys: object, identities?: object[]) {
          const request = fromRepository(`oci://${registry.host}/charts`, 'web', wanted);
          const verify = { provider: 'Cosign', keys: secret(keys), identities };
          return source.resolve({ ...request, plainHTTP: true, verify }, now());
        },
        /** Offers the first chart's signature for the second. */
        swap: () =>
          registry.setFault((request, _, pass) => {
            request.url = request.url?.replace(second.replace(':', '-'), first.replace(':', '-'));
            pass();
          }),
      };
    }

    it('passes only a manifest that a key of the Secret has signed', async () => {
      const { first, second, cosign, read, write, sign, resolve, swap } = await signing();
      await Promise.all(['author', 'stranger'].map((name) => cosign('generate-key-pair', '--output-key-prefix', name)));
      const [author, stranger] = [read('author.pub'), read('stranger.pub')];
      await failureOf(resolve('1.0.0', { author }), 'VerificationFailed', 'no cosign signature');

      write('scan.json', '{"passed": false}');
      const key = ['--key=author.key', ...flags.withKey];
      await Promise.all([sign('sign', first, ...key), sign('attest', second, ...key, '--predicate=scan.json')]);
      expect((await resolve('1.0.0', { stranger, author })).sourceRevision).to.equal(first);
      await resolve('1.0.0', { author }, [{ issuer, subject }]);
      await failureOf(resolve('1.0.0', { stranger }), 'VerificationFailed', 'a key that is not in the Secret');
      await failureOf(resolve('1.0.0', {}, [{ issuer, subjectRegex: '.*' }]), 'VerificationFailed', 'by a key');
      await failureOf(resolve('1.0.0', {}), 'VerificationFailed', 'no public key');
      await failureOf(resolve('2.0.0', { author }), 'VerificationFailed', 'no cosign signature');
      swap();
      await failureOf(resolve('2.0.0', { author }), 'VerificationFailed', 'for another manifest');
    });

    it('reads the signature of an Ed25519 key', async () => {
      const { first, cosign, read, write, sign, resolve } = await signing();
      const [own, other] = [generateKeyPairSync('ed25519'), generateKeyPairSync('ed25519')];
      write('own.pem', own.privateKey.export({ type: 'pkcs8', format: 'pem' }));
      await cosign('import-key-pair', '--yes', '--key=own.pem', '--output-key-prefix=own');
      await sign('sign', first, '--key=own.key', ...flags.withKey);
      await resolve('1.0.0', { key: read('own.pub') });
      const key = other.publicKey.export({ type: 'spki', format: 'pem' });
      await failureOf(resolve('1.0.0', { key }), 'VerificationFailed', 'a key that is not in the Secret');
    });

    it('passes a keyless signature only for a listed identity, under the trusted root, and asks no service', async () => {
      const { first, write, sign, resolve, swap } = await signing();
      const [sigstore, other] = [bench.closing(await startSigstore()), bench.closing(await startSigstore())];
      write('root.json', JSON.stringify(sigstore.trustedRoot));
      write('config.json', JSON.stringify(sigstore.signingConfig));
      await sign('sign', first, `--identity-token=${identityToken(issuer, subject)}`, ...flags.keyless(sigstore));
      const asked = sigstore.requests.length;
      const rootWith = (change = {}) => ({
        'trusted_root.json': JSON.stringify({ ...sigstore.trustedRoot, ...change }),
      });

      for (const identity of [
        { subject },
        { subjectRegex: 'https://git\\.example\\.com/shop/.*' },
        { subjectRegex: '(?i)^.*/SHOP/.*$' },
      ])
        await resolve('1.0.0', rootWith(), [
          { issuer, subject: 'other' },
          { issuer, ...identity },
        ]);
      const asSaved = Buffer.from(
        `\ufeff${JSON.stringify(sigstore.trustedRoot, null, 2).replaceAll('\n', '\r\n')}`,
        'utf16le',
      );
      await resolve('1.0.0', { 'trusted_root.json': asSaved }, [{ issuer, subject }]);

      // As `cosign trusted-root create --rekor-key` writes it, and in protobuf's other spelling.
      const withoutUrls = rootWith({ tlogs: [{ ...sigstore.trustedRoot.tlogs[0], baseUrl: undefined }] });
      const snakeCase = JSON.stringify(sigstore.trustedRoot).replace(/"\w+":/g, (key) =>
        key.replace(/[A-Z]/g, '_$&').toLowerCase(),
      );
      for (const keys of [withoutUrls, { 'trusted_root.json': snakeCase }])
        await resolve('1.0.0', keys, [{ issuer, subject }]);

      for (const identity of [
        { subject: subject.slice(0, -2) },
        { subject: subject.replace('web', '...') },
        { subjectRegex: 'https://git.example.com/shop' },
        { subjectRegex: 'shop/.*' },
        { subjectRegex: 'https://git|other' },
        { subjectRegex: '(.*.*.*.*.*.*.*.*)*!' },
        { subject, issuer: issuer.slice(0, -1) },
      ]) {
        const refused = resolve('1.0.0', rootWith(), [{ issuer, ...identity }]);
        await failureOf(refused, 'VerificationFailed', `by the subject ${subject} of the issuer ${issuer}`);
      }
      // With no root in the Secret, it is that of the public service.
      for (const keys of [
        {},
        ...['certificateAuthorities', 'tlogs', 'ctlogs'].map((part) => rootWith({ [part]: other.trustedRoot[part] })),
      ])
        await failureOf(
          resolve('1.0.0', keys, [{ issuer, subject }]),
          'VerificationFailed',
          'trusted_root.json' in keys ? 'not valid under the trusted root' : "under Sigstore's public root",
        );
      const [log] = sigstore.trustedRoot.tlogs;
      const timeless = { tlogs: [{ ...log, publicKey: { ...log.publicKey, validFor: {} } }] };
      for (const keys of [{ 'trusted_root.json': '{}' }, rootWith(timeless)])
        await failureOf(resolve('1.0.0', keys, [{ issuer, subject }]), 'VerificationFailed', 'no trusted root');
      await failureOf(
        resolve('1.0.0', rootWith(), [{ issuer, subjectRegex: '(' }]),
        'InvalidSpec',
        'identities[0].subjectRegex',
      );
      swap();
      await failureOf(
        resolve('2.0.0', rootWith(), [{ issuer, subject }]),
        'VerificationFailed',
        'for another manifest',
      );
      expect(sigstore.requests).to.have.length(asked);
    });
  });
}
