import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { decodeText } from '../../api/text.js';
import { ProgramError, runProgram } from '../../helm/program.js';
import type { SourceContext } from '../context.js';
import type { SecretData } from '../types.js';
import { notVerified } from './failures.js';

const ARMOURED_KEY = /-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----/gs;
const SIGNED_FILE = /^ +(\w[\w.+-]{0,200}\.tgz): +"?sha256:/m;
const HELM_TIMEOUT_MS = 60_000;

/** Helm reads binary keyrings only, while people mostly hold keys in ASCII armour. */
function keyringOf(keys: SecretData): Buffer {
  const packets = Object.values(keys).flatMap((data) => {
    const blocks = [...decodeText(data).matchAll(ARMOURED_KEY)];
    // A binary keyring begins with a packet tag, which has its top bit set.
    if (blocks.length === 0) return (data[0] ?? 0) >= 0x80 ? [data] : [];
    return blocks.map(([, block = '']) => {
      const lines = block.split('\n').filter((line) => /^[A-Za-z0-9+/]+=*$/.test(line.trim()));
      return Buffer.from(lines.join(''), 'base64');
    });
  });
  return Buffer.concat(packets);
}

function explain(helmSays: string): string {
  if (helmSays.includes('unknown entity')) return 'it is signed by a key that is not in the Secret of chart.verify';
  if (helmSays.includes('sum does not match')) return 'the archive is not the one that was signed';
  if (helmSays.includes('keyring')) return 'the Secret of chart.verify holds a key that helm cannot read';
  return `its provenance file is not valid (${helmSays.replace(/^Error: /, '').slice(0, 200)})`;
}

export interface SignedArchive {
  archivePath: string;
  /** Undefined if the source has none. */
  provenance: Buffer | undefined;
  origin: string;
}

/** Checks an archive against its `.prov` file with `helm verify`. */
export async function verifyProvenance(context: SourceContext, chart: SignedArchive, keys: SecretData): Promise<void> {
  const { archivePath, provenance, origin } = chart;
  const keyring = keyringOf(keys);
  if (keyring.length === 0) throw notVerified(origin, 'the Secret of chart.verify holds no PGP public key');
  if (!provenance) throw notVerified(origin, 'it has no provenance file; sign it with "helm package --sign"');
  // Helm looks the hash up by the archive's file name, which a URL or a registry need not keep.
  const name = SIGNED_FILE.exec(provenance.toString())?.[1];
  if (!name) throw notVerified(origin, 'its provenance file names no archive');

  await context.cache.scratch(async (directory) => {
    await copyFile(archivePath, join(directory, name));
    await writeFile(join(directory, `${name}.prov`), provenance);
    await writeFile(join(directory, 'keyring'), keyring);
    try {
      await runProgram(
        context.options.helm,
        ['verify', '--keyring', join(directory, 'keyring'), join(directory, name)],
        {
          env: { PATH: context.options.env.PATH, HOME: directory, HELM_NO_PLUGINS: '1' },
          timeoutMs: HELM_TIMEOUT_MS,
          signal: context.signal,
        },
      );
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      throw notVerified(
        origin,
        error.kind === 'failed' ? explain(error.message.replaceAll(`${directory}/`, '')) : error.message,
      );
    }
  });
}
