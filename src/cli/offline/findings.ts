import { type AllMasked, type Masked, secretFree, words } from '../../api/masked.js';
import { oneLine, shortened } from '../../api/text.js';
import type { Path } from '../../values/paths.js';
import type { Place } from '../manifests/manifest.js';

/** A note says what could not be checked. */
export type Severity = 'error' | 'warning' | 'note';

export type Finding = AllMasked<
  Place & {
    severity: Severity;
    /** Such as `HelmRelease apps/web`. */
    resource?: string | undefined;
    message: string;
  }
>;

/** A finding whose file and line are still to be looked up. */
export interface Remark {
  severity: Severity;
  /** In the HelmRelease. */
  path: Path;
  message: Masked;
}

const MAX_MESSAGE_LENGTH = 4000;

export function finding(severity: Severity, place: Place, resource: string | undefined, message: Masked): Finding {
  return { severity, ...secretFree({ ...place, resource }), message: shortened(message, MAX_MESSAGE_LENGTH) };
}

export function isError({ severity }: Finding): boolean {
  return severity === 'error';
}

export function placeText({ file, line }: Finding): Masked {
  return line === undefined ? file : words`${file}:${line}`;
}

/** In the form that editors and CI systems know from compilers. */
export function findingText(each: Finding): Masked {
  const { severity, resource, message } = each;
  return oneLine(
    words`${placeText(each)}: ${secretFree<string>(severity)}: ${resource ? words`${resource}: ` : words``}${message}`,
  );
}
