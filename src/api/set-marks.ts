import { z } from 'zod';
import { tryJson } from './json.js';
import { GROUP, type HelmRelease } from './release.js';
import { childName } from './set.js';

/** The annotation in which a set notes what it has given a HelmRelease. It changes in one write with the spec. */
export const SET_MARKS = `${GROUP}/set-marks`;

const marksSchema = z.object({
  set: z.string(),
  lineage: z.string(),
  target: z.string(),
  /** The set goes by it only once the target no longer matches. */
  stage: z.string(),
  revision: z
    .int()
    .min(1)
    .max(2 ** 30),
  id: z.string(),
  /** Of what that revision gave this target. */
  digest: z.string(),
  /** What the target's labels made of that revision, as JSON. Later labels may be meant for a later revision. */
  fit: z.string(),
  /** The keys that the set has written, so that it can remove them. */
  labels: z.array(z.string()),
  annotations: z.array(z.string()),
  /** The set's last complete revision, and the Helm revision that had it if that was deployed. */
  fallback: z.object({ id: z.string(), fit: z.string(), helmRevision: z.int().optional() }).optional(),
  /** It is to go back to this revision, and has not been seen deployed since. */
  isReturning: z.boolean().optional(),
  /** The value of `rollback-to`, where the set has put it there. */
  rollbackTo: z.string().optional(),
});

export type SetMarks = z.infer<typeof marksSchema>;

/** Undefined for a HelmRelease that no set has made, or that is only a copy of one under another name. */
export function setMarksOf({ metadata }: HelmRelease): SetMarks | undefined {
  const text = metadata.annotations?.[SET_MARKS];
  const marks = text === undefined ? undefined : marksSchema.safeParse(tryJson(text)).data;
  return marks && childName(marks.set, marks.target) === metadata.name ? marks : undefined;
}
