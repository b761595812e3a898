import { type Json, toJson } from '../../api/json.js';
import type { ChartFile, StoredChart } from '../../helm/records/release.js';
import { packArchive } from './archive.js';

const asYaml = (data: Json | StoredChart['metadata']): Buffer => Buffer.from(toJson(data));

/** The archive that Helm would load as this chart. A record has no subcharts, and a large one has shed its files. */
export function archiveOf({ metadata, values, schema, templates, files }: StoredChart): Promise<Buffer> {
  const encoded: ChartFile[] = [...(templates ?? []), ...(files ?? [])];
  if (schema) encoded.push({ name: 'values.schema.json', data: schema });
  return packArchive(
    new Map([
      ['Chart.yaml', asYaml(metadata)],
      ['values.yaml', asYaml(values ?? {})],
      ...encoded.map(({ name, data }) => [name, Buffer.from(data ?? '', 'base64')] as const),
    ]),
  );
}
