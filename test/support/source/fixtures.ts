import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';

export type Files = Record<string, string | Buffer>;

export function chartFiles(name = 'web', version = '1.0.0', extra: Files = {}): Files {
  return {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
    'values.yaml': 'greeting: hello\n',
    'templates/config.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`,
    ...extra,
  };
}

export function under(prefix: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([path, data]) => [`${prefix}/${path}`, data]));
}

export function writeFiles(directory: string, files: Files): string {
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), data);
  }
  return directory;
}

/** A tar file with exactly these entries, also ones that no tool would write. */
export function tarOf(files: Files, links: Record<string, string> = {}, mtime = new Date(0)): Buffer {
  const entry = (path: string, data: Buffer, linkpath?: string) => {
    const block = Buffer.alloc(512);
    new Header({
      path,
      size: data.length,
      mode: 0o644,
      mtime,
      linkpath,
      type: linkpath ? 'SymbolicLink' : 'File',
    }).encode(block);
    return [block, data, Buffer.alloc((512 - (data.length % 512)) % 512)];
  };
  return Buffer.concat([
    ...Object.entries(files).flatMap(([path, data]) => entry(path, Buffer.from(data))),
    ...Object.entries(links).flatMap(([path, target]) => entry(path, Buffer.alloc(0), target)),
    Buffer.alloc(1024),
  ]);
}

export const archiveOf = (files: Files) => gzipSync(tarOf(under('chart', files)), { level: 1 });

export function indexOf(...entries: object[]): string {
  return `apiVersion: v1\nentries:\n  web:\n${entries.map((entry) => `  - ${JSON.stringify({ name: 'web', ...entry })}\n`).join('')}`;
}
