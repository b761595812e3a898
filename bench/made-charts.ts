/** Charts that a scenario writes for itself. */
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Chart, packageChart, type Run } from './run.js';

export type Files = Record<string, string | Buffer>;

/** A template of so many ConfigMaps, named `RELEASE-0` and so on. `more` is further lines of their data. */
export function configMaps(count: number, more = ''): string {
  return `{{ range until ${count} }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . }}
data:
  stamp: {{ $.Values.stamp | quote }}
  ${more}
{{ end }}`;
}

export async function chartOf(run: Run, name: string, files: Files): Promise<Chart> {
  const directory = join(run.chartRoot, 'sources', name);
  const all = { 'Chart.yaml': `{apiVersion: v2, name: ${name}, version: 1.0.0}`, ...files };
  for (const [path, content] of Object.entries(all)) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), content);
  }
  return packageChart(run, directory);
}
