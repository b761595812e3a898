import { createReadStream, createWriteStream } from 'node:fs';
import { posix } from 'node:path';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { constants, createGunzip, createGzip, gzip } from 'node:zlib';
import { Header, Parser, Pax, type ReadEntry } from 'tar';
import { messageOf } from '../../api/failure.js';
import { Outgrown } from '../../shares/memory-budget.js';
import { LIMITS } from '../limits.js';
import { type Budget, ChartError, type ChartFiles, quoted, tooLarge, withoutBom } from './files.js';

const BLOCK = 512;
const MAX_TAR_BYTES = LIMITS.unpackedBytes + LIMITS.files * 4 * BLOCK;
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const ABSOLUTE = /^(\/|[a-zA-Z]:\/)/;

/** The entry's path without the archive's top directory. */
function pathInChart(entry: ReadEntry): string {
  const name = entry.path.replaceAll('\\', '/');
  const [top, ...rest] = name.split('/');
  const path = posix.normalize(rest.join('/'));
  if (ABSOLUTE.test(name) || ABSOLUTE.test(path) || top === '..' || path.startsWith('..')) {
    throw new ChartError(`the entry ${quoted(name)} leads outside the chart`);
  }
  if (path === '.') {
    throw new ChartError(`the entry ${quoted(name)} is not in the chart's directory; pack it with "helm package"`);
  }
  if (entry.type === 'SparseFile' || /(^|\/)GNUSparseFile\.\d+\//.test(name))
    throw new ChartError(`the entry ${quoted(name)} is a sparse file; pack it with "helm package"`);
  return path;
}

/** A script or a server may add line breaks. They are never gzip's own last byte, which tops a size within the limit. */
function withoutLineBreaks(data: Buffer): Buffer {
  return data.subarray(0, data.findLastIndex((byte) => byte !== 0x0a && byte !== 0x0d) + 1);
}

async function* bytesOf(archive: Buffer | string): AsyncGenerator<Buffer> {
  const held: Buffer[] = [];
  for await (const chunk of typeof archive === 'string' ? createReadStream(archive) : [archive]) {
    const kept = withoutLineBreaks(chunk);
    if (kept.length > 0) yield* [...held.splice(0), kept];
    if (kept.length < chunk.length) held.push(chunk.subarray(kept.length));
  }
}

/**
 * Reads a `.tgz`, given as its bytes or its path, as Helm does: no entry touches the disk, and a link is an empty file.
 * Only the wanted files are held in memory.
 */
export async function unpackArchive(
  archive: Buffer | string,
  budget: Budget,
  isWanted: (path: string, bytes: number) => boolean = () => true,
): Promise<ChartFiles> {
  const files: ChartFiles = new Map();
  let firstError: unknown;
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  parser.on('error', (error: unknown) => {
    firstError ??= error;
  });
  const onEntry = (entry: ReadEntry): void => {
    try {
      if (entry.type === 'Directory') return;
      const path = pathInChart(entry);
      if (!isWanted(path, entry.size)) return;
      budget.spend(path, entry.size);
      const chunks: Buffer[] = [];
      entry.on('end', () => files.set(path, withoutBom(Buffer.concat(chunks))));
      entry.on('data', (chunk) => chunks.push(chunk));
    } catch (error) {
      firstError ??= error;
    } finally {
      entry.resume();
    }
  };
  parser.on('entry', onEntry);
  parser.on('ignoredEntry', (entry: ReadEntry) => entry.type === 'SparseFile' && onEntry(entry));

  try {
    let tarBytes = 0;
    for await (const chunk of connect(bytesOf(archive), createGunzip({ chunkSize: 256 * 1024 }), () => {})) {
      // The parser would inflate a second layer by itself, past the count kept here.
      if (tarBytes === 0 && GZIP_MAGIC.equals(chunk.subarray(0, 2))) throw new ChartError('it is gzipped twice');
      tarBytes += chunk.length;
      if (tarBytes > MAX_TAR_BYTES) throw tooLarge();
      parser.write(chunk);
      if (firstError) throw firstError;
    }
    parser.end();
    if (firstError) throw firstError;
  } catch (error) {
    if (error instanceof ChartError || error instanceof Outgrown || Object(error).syscall) throw error;
    if (messageOf(error) === 'incorrect header check') throw new ChartError('it is not a gzipped archive');
    throw new ChartError('the archive is corrupt or cut short; publish it again', { cause: error });
  }
  return files;
}

function* tarBlocks(files: ChartFiles): Generator<Buffer> {
  for (const [name, data] of files) {
    const path = `chart/${name}`;
    const header = new Header({ path, type: 'File', size: data.length, mode: 0o644, mtime: new Date(0) });
    const block = Buffer.alloc(BLOCK);
    const extension = header.encode(block) ? [new Pax({ path }).encode()] : [];
    yield Buffer.concat([...extension, block, data, Buffer.alloc((BLOCK - (data.length % BLOCK)) % BLOCK)]);
  }
  yield Buffer.alloc(2 * BLOCK);
}

export function packArchive(files: ChartFiles): Promise<Buffer> {
  return promisify(gzip)(Buffer.concat([...tarBlocks(files)]));
}

export async function writeArchive(files: ChartFiles, path: string): Promise<void> {
  await pipeline(tarBlocks(files), createGzip({ level: constants.Z_BEST_SPEED }), createWriteStream(path));
}
