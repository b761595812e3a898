import { createReadStream } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create, extract, Header } from 'tar';
import { PRELUDE_TEMPLATE } from './prelude.js';

const BLOCK = 512;
const NOT_NEEDED_FOR_CRDS = /^[^/]+(\/charts\/[^/]+)*\/(templates\/|\.helmignore$)/;
const LOCAL_ERROR = /^E(NOSPC|DQUOT|FBIG|MFILE|NFILE|IO|ROFS)$/;

/** Writes a copy of the chart with a template that runs before all others. */
export async function writeWithPrelude(archive: string, prelude: string, destination: string): Promise<void> {
  const size = Buffer.byteLength(prelude);
  const entry = Buffer.alloc(BLOCK + Math.ceil(size / BLOCK) * BLOCK);
  new Header({ path: `chart/${PRELUDE_TEMPLATE}`, type: 'File', mode: 0o644, size }).encode(entry);
  entry.write(prelude, BLOCK);
  // Gzip members and tar entries both concatenate.
  await writeFile(destination, gzipSync(entry));
  await writeFile(destination, createReadStream(archive), { flag: 'a' });
}

/** Writes a copy of the chart into `directory`, and gives its path. Helm reads a second Chart.yaml over the first. */
export async function writeWithVersion(archive: string, version: string, directory: string): Promise<string> {
  const file = join(directory, 'versioned.tgz');
  for (const name of ['original', 'versioned']) await mkdir(join(directory, name));
  // tar can also copy entries from one archive to another, but hangs on large ones.
  await extract({ file: archive, cwd: join(directory, 'original'), strip: 1, preserveOwner: false, strict: true });
  await writeFile(join(directory, 'versioned/Chart.yaml'), JSON.stringify({ version }));
  const original = (await readdir(join(directory, 'original'), { recursive: true })).map((path) => `original/${path}`);
  const options = { file, cwd: directory, gzip: { level: 1 }, noDirRecurse: true, strict: true };
  await create(options, [...original, 'versioned/Chart.yaml']);
  return file;
}

/** Unpacks a chart and its subcharts without their templates, which may fail until the chart's CRDs exist. */
export async function unpackWithoutTemplates(archive: string, directory: string): Promise<void> {
  await mkdir(directory, { recursive: true });
  // tar only warns of a file that it could not write, and half a CRD may well be valid.
  let localError: unknown;
  await extract({
    file: archive,
    cwd: directory,
    strip: 1,
    preserveOwner: false,
    filter: (path) => !NOT_NEEDED_FOR_CRDS.test(path),
    onwarn: (_code, _message, error) => {
      if (LOCAL_ERROR.test(error.code ?? '')) localError ??= error;
    },
  });
  if (localError) throw localError;
  const nested = (await readdir(directory, { recursive: true })).filter((path) =>
    /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/.test(path),
  );
  for (const path of nested.map((name) => join(directory, name))) {
    await unpackWithoutTemplates(path, `${path}.d`);
    await rm(path);
  }
}
