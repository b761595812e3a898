import { basename, dirname, join } from 'node:path';
import { generateKey } from 'openpgp';
import type { ChartRequest } from '../../../src/source/types.js';
import { registryProgram, startRegistry } from '../../support/servers/registry.js';
import { startRepository } from '../../support/servers/repository.js';
import { archiveOf, chartFiles } from '../../support/source/fixtures.js';
import { fromRepository, inline, local, now, secret } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const verifying = (request: ChartRequest, provider: 'PGP' | 'Cosign', keys: object): ChartRequest => ({
  ...request,
  plainHTTP: true,
  verify: { provider, keys: secret(keys) },
});

describe('PGP verification', () => {
  const bench = workbench();
  let [author, stranger] = [undefined, undefined];
  before(async function () {
    this.timeout(600_000);
    const newKey = (name: string) =>
      generateKey({ type: 'rsa', rsaBits: 2048, subkeys: [], userIDs: [{ name }], format: 'object' });
    [author, stranger] = await Promise.all([newKey('Author'), newKey('Stranger'), registryProgram()]);
  });

  const signedArchive = () => {
    const keyring = join(bench.directory({ keyring: Buffer.from(author.privateKey.write()) }), 'keyring');
    return bench.pack(bench.directory(chartFiles()), '--sign', '--key', 'Author', '--keyring', keyring);
  };

  it('passes a chart that helm signed with any key of the Secret, binary or armoured, from any source', async () => {
    const [archive, repository, registry] = [
      await signedArchive(),
      bench.closing(await startRepository()),
      bench.closing(await startRegistry()),
    ];
    await Promise.all([repository.publish(archive), registry.push(archive)]);
    const source = bench.source({ chartRoot: dirname(archive) });
    for (const request of [
      fromRepository(repository.url),
      fromRepository(`oci://${registry.host}/charts`),
      local(basename(archive)),
    ]) {
      await source.resolve(
        verifying(request, 'PGP', {
          a: stranger.publicKey.write(),
          b: author.publicKey.armor().replaceAll('\n', '\r\n'),
        }),
        0,
      );
      await failureOf(
        source.resolve(verifying(request, 'PGP', { a: stranger.publicKey.armor() }), 0),
        'VerificationFailed',
        'not in the Secret',
      );
    }
    await source.resolve(
      verifying(fromRepository(repository.url), 'PGP', { 'pubring.gpg': author.publicKey.write() }),
      0,
    );
  });

  it('never gives out a chart that was changed or is unsigned, though the cache holds it', async () => {
    const repository = bench.closing(await startRepository());
    await repository.publish(await signedArchive());
    const [source, plain] = [bench.source(), fromRepository(repository.url)];
    const request = verifying(plain, 'PGP', { key: author.publicKey.armor() });
    const provenance = String(repository.get('web-1.0.0.tgz.prov'));

    repository.put('web-1.0.0.tgz.prov', provenance.replace('name: web', 'name: wob'));
    await failureOf(source.resolve(request, now()), 'VerificationFailed', 'provenance file is not valid');
    repository.put('web-1.0.0.tgz.prov', provenance);
    repository.put('web-1.0.0.tgz', archiveOf(chartFiles('web', '1.0.0', { 'templates/extra.yaml': '' })));
    const changed = await source.resolve(plain, now());
    await failureOf(source.resolve(request, now()), 'VerificationFailed', 'not the one that was signed');
    await failureOf(
      source.use(request, changed, async () => 'opened'),
      'VerificationFailed',
    );
    repository.put('web-1.0.0.tgz.prov', undefined);
    await failureOf(source.resolve(request, now()), 'VerificationFailed', 'no provenance file');
    await failureOf(
      source.resolve(verifying(plain, 'PGP', { note: 'text' }), now()),
      'VerificationFailed',
      'no PGP public key',
    );
  });

  it('fails for a source that cannot be signed, rather than being skipped', async () => {
    const repository = bench.closing(await startRepository());
    const source = bench.source({ chartRoot: bench.directory(chartFiles()) });
    for (const request of [
      local('.'),
      inline(archiveOf(chartFiles())),
      { location: { kind: 'git', url: repository.url } } as const,
    ]) {
      await failureOf(source.resolve(verifying(request, 'PGP', {}), 0), 'VerificationFailed', 'no signature');
    }
    await failureOf(
      source.resolve(verifying({ location: { kind: 'archive', url: repository.url } }, 'Cosign', {}), 0),
      'VerificationFailed',
      'OCI',
    );
  });
});
