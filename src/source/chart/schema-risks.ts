import { Failure } from '../../api/failure.js';
import { type ChartContent, everyChart } from './content.js';
import { ChartError, quoted } from './files.js';
import { outsideReferences } from './schema-references.js';

/** What helm might load if it validated values against a chart's schemas. Each is the start of a message. */
export interface SchemaRisks {
  /** A local file, or anything at all where a schema could not be checked. */
  local?: string;
  remote?: string;
}

export function schemaRisksOf(content: ChartContent, origin: string): SchemaRisks {
  const risks: SchemaRisks = {};
  for (const { files, metadata } of everyChart(content)) {
    const schema = files.get('values.schema.json');
    const subject = `the values.schema.json of ${quoted(metadata.name)} in ${origin}`;
    try {
      for (const { written, kind } of schema ? outsideReferences(schema) : []) {
        const reference = quoted(written.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, ''));
        risks[kind] ??= `${subject} refers to ${reference}${kind === 'local' ? ', which could be a local file' : ''}`;
      }
    } catch (error) {
      if (!(error instanceof ChartError)) throw error;
      risks.local ??= `${origin} is not a valid chart: ${error.message}`;
    }
  }
  return risks;
}

/** For a chart whose values helm is to validate. Helm follows a remote schema's references to local files too. */
export function refuseSchemaRisks({ local, remote }: SchemaRisks, refusesRemote: boolean): void {
  const advice = 'set spec.skipSchemaValidation, or put the definition in the schema itself';
  if (local) throw new Failure('InvalidChart', `${local}; ${advice}`);
  if (remote && refusesRemote)
    throw new Failure('NotAllowed', `${remote}, and remote schemas are not loaded; ${advice}`);
}
