import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

/** The text of every page of the manual, by its path in the project. */
export async function readPages(): Promise<Map<string, string>> {
  const inDocs = (await readdir(join(ROOT, 'docs'), { recursive: true })).map((path) => join('docs', path));
  const paths = [...(await readdir(ROOT)), ...inDocs].filter((path) => path.endsWith('.md'));
  const texts = await Promise.all(paths.map((path) => readFile(join(ROOT, path), 'utf8')));
  return new Map(paths.map((path, index) => [path, texts[index]]));
}

export function codeBlocks(page: string): { language: string; code: string }[] {
  return [...page.matchAll(FENCED)].map(([, language, code]) => ({ language, code }));
}

export function withoutCodeBlocks(page: string): string {
  return page.replace(FENCED, '');
}
