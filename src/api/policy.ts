import { z } from 'zod';
import { choice, list, text } from './fields.js';
import { labelSelector } from './label-selector.js';
import type { Metadata } from './metadata.js';
import { API_VERSION, GROUP } from './release.js';
import { target, window } from './spec.js';
import { conditionSchema } from './status.js';

export const RELEASE_POLICIES = {
  apiVersion: API_VERSION,
  kind: 'ReleasePolicy',
  plural: 'releasepolicies',
  namespaced: false,
};

/** Who ran `windvane freeze`. Kubernetes itself keeps no user. */
export const FROZEN_BY = `${GROUP}/frozen-by`;

export const policySpecSchema = z
  .object({
    namespaceSelector: labelSelector(
      "Selects by the labels of a HelmRelease's namespace, or of its targetNamespace. Default: all.",
    ),
    selector: labelSelector('Selects by the labels of a HelmRelease, which its author controls. Default: all.'),
    windows: list(window, 'When upgrades may start. No approval overrides these. Default: always.', 64),
    approval: choice(
      ['Never', 'Always', 'Destructive'],
      'The least that a release gets. Default: Destructive with protect, and otherwise Never.',
    ).optional(),
    protect: list(target, "Objects whose deletion loses data, besides those of a release's own protect."),
    reason: text('Why, for the status of the releases that it holds.', 512).optional(),
  })
  .meta({
    description: 'Rules for every HelmRelease that both selectors match. The stricter of policy and release wins.',
  });

export const policyStatusSchema = z
  .object({
    observedGeneration: z.int().meta({ description: 'The generation that an operator has taken up.' }).optional(),
    conditions: z
      .array(conditionSchema)
      .meta({ description: 'Ready, and Stalled for a spec that is not valid.' })
      .optional(),
  })
  .meta({ description: 'Whether the policy is in force as it is written.' });

export type PolicySpec = z.infer<typeof policySpecSchema>;

export type ReleasePolicy = {
  apiVersion: string;
  kind: string;
  /** The namespace is empty. */
  metadata: Metadata & { namespace: string };
  spec: PolicySpec;
  status?: z.infer<typeof policyStatusSchema>;
};
