import { dig, type Json } from '../../api/json.js';
import type { KubeObject } from '../../kube/objects.js';
import type { Path } from '../../values/paths.js';
import { lineOf } from '../../yaml/lines.js';

export interface Manifest {
  object: KubeObject;
  /** Names its file. */
  origin: string;
  /** Why it is still encrypted, if it is. */
  encrypted?: string;
  /** It stands for an object of the cluster's that the user may not read. */
  isForbidden?: boolean;
  /** What was decrypted in it, unless it is a Secret anyway. */
  secrets?: Json[];
  /** For what kustomize built: the documents that it may come from, patches first. */
  sources?: (() => Promise<Manifest[]>) | undefined;
}

export interface Place {
  file: string;
  line?: number | undefined;
}

/** A file that can be read, and that kubectl or kustomize would refuse. */
export class FileFault extends Error {
  constructor(
    readonly place: Place,
    message: string,
  ) {
    super(message);
  }
}

export function placeIn(document: Json, origin: string, path: Path = []): Place {
  return { file: origin, line: lineOf(document, path) };
}

/** Where a person would edit this path. */
export async function placeOf(manifest: Manifest, path: Path = []): Promise<Place> {
  const sources = (await manifest.sources?.()) ?? [];
  const written = path.length > 0 ? sources.find(({ object }) => dig(object, ...path) !== undefined) : undefined;
  const { object, origin } = written ?? sources.at(-1) ?? manifest;
  return placeIn(object, origin, path);
}
