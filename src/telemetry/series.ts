/** The gauges that each resource has of its own. */
import { setImmediate as nextTurn } from 'node:timers/promises';

/** The labels that all series of one sample have. */
export interface Sample {
  namespace: string;
  name: string;
  stage?: string;
}

type Labels = Record<string, string>;

/** `read` gives a value, or more labels for the value 1, or undefined for no series. */
export type Family<S> = [name: string, help: string, read: (sample: S) => Labels | boolean | number | undefined];

/** So many samples are a few milliseconds of work. */
const SAMPLES_PER_PIECE = 500;

function labelText(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`)
    .join(',');
}

/** Reads the samples once, so that all series of one resource agree, and lets other work run meanwhile. */
export async function selectSamples<S>(samples: Iterable<S>, isWanted: (sample: S) => boolean): Promise<S[]> {
  const selected: S[] = [];
  let count = 0;
  for (const sample of samples) {
    if (isWanted(sample)) selected.push(sample);
    if (++count % SAMPLES_PER_PIECE === 0) await nextTurn();
  }
  return selected;
}

/** In Prometheus' text format, a piece for each turn of the event loop. prom-client would build it all in one. */
export async function* seriesOf<S extends Sample>(
  prefix: string,
  families: readonly Family<S>[],
  samples: readonly S[],
): AsyncGenerator<string> {
  for (const [suffix, help, read] of families) {
    const metric = `windvane_${prefix}_${suffix}`;
    const lineOf = (sample: S): string => {
      const value = read(sample);
      if (value === undefined) return '';
      const { namespace, name, stage } = sample;
      // Kubernetes' names need no escaping.
      const series = `${metric}{namespace="${namespace}",name="${name}"${stage ? `,${labelText({ stage })}` : ''}`;
      return typeof value === 'object' ? `${series},${labelText(value)}} 1\n` : `${series}} ${Number(value)}\n`;
    };
    yield `\n# HELP ${metric} ${help}\n# TYPE ${metric} gauge\n`;
    for (let start = 0; start < samples.length; start += SAMPLES_PER_PIECE) {
      if (samples.length > SAMPLES_PER_PIECE) await nextTurn();
      yield samples
        .slice(start, start + SAMPLES_PER_PIECE)
        .map(lineOf)
        .join('');
    }
  }
}
