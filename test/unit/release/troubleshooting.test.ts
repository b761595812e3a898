import { readdir, readFile } from 'node:fs/promises';
import { expect } from 'chai';
import { RETRIED_REASONS, STALLED_REASONS, WAITING_REASONS } from '../../../src/api/failure.js';

const ROOT = new URL('../../../', import.meta.url);
const read = (path: string) => readFile(new URL(path, ROOT), 'utf8');
const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);

/** Events that follow from a condition's return to its usual status carry that condition's reason. */
const RECOVERIES = ['Fetched', 'Healthy', 'InSync'];

async function eventReasons() {
  const files = (await readdir(new URL('src', ROOT), { recursive: true })).filter((file) =>
    /^(release|operator|rollout|plan|health|objects)\/.*\.ts$/.test(file),
  );
  const source = (await Promise.all(files.map((file) => read(`src/${file}`)))).join('\n');
  return [
    ...captures(
      source,
      /\b(?:warn|remark|announce|event)(?:\?\.)?\(\s*(?:'(?:Normal|Warning)',\s*)?'(?!Normal|Warning)([A-Z]\w+)'/g,
    ),
    ...captures(await read('src/release/status/changes.ts'), /reason: '(\w+)'/g),
    ...RECOVERIES,
  ];
}

describe('the troubleshooting page', () => {
  it('has a row with a meaning and advice for each reason, and for no other', async () => {
    // A pod's reasons stand in `status.problems`, and many are Kubernetes' own.
    const page = (await read('docs/guides/troubleshooting.md')).replace(/^## Pods that are not ready.*?^## /ms, '');
    const rows = captures(page, /^\| `(\w+)` +\| \S[^|]*\| \S[^|]*\|$/gm);
    const reasons = [
      'Deployed',
      'Progressing',
      ...WAITING_REASONS,
      ...RETRIED_REASONS,
      ...STALLED_REASONS,
      ...(await eventReasons()),
    ];
    expect(rows.sort()).to.eql([...new Set(reasons)].sort());
  });
});
