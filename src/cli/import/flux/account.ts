import { objectsAt } from '../../../api/json.js';
import type { KubeClient } from '../../../kube/client.js';
import { ignoring } from '../../../kube/errors.js';

/** The account that Flux gives releases which name none. With no field, they have Flux's own rights. */
export interface FluxAccount {
  name?: string | undefined;
  /** The one whose cloud identity reaches a cluster whose ConfigMap names none. */
  forCloud?: string | undefined;
  /** Why that can't be told. */
  unknown?: string;
  /** No helm-controller runs in this cluster. */
  isAbsent?: boolean;
}

const CONTROLLERS = [
  { labelSelector: 'app.kubernetes.io/component=helm-controller' },
  { fieldSelector: 'metadata.name=helm-controller' },
];

/** Only helm-controller's flags say so. Left out, such a release would get the rights of Windvane's operator. */
export async function fluxDefaultAccount(client: KubeClient): Promise<FluxAccount> {
  const lists = CONTROLLERS.map((query) => client.list('/apis/apps/v1/deployments', { query }));
  const controllers = (await Promise.all(lists).catch(ignoring(403)))?.flat();
  if (!controllers)
    return { unknown: "you may not list Deployments in all namespaces, to read helm-controller's flags" };
  const valuesOf = (flag: string): (string | undefined)[] =>
    controllers.map((controller) => {
      const containers = objectsAt(controller, 'spec', 'template', 'spec', 'containers');
      const line = containers.flatMap(({ command, args }) => [command ?? [], args ?? []].flat()).join(' ');
      return new RegExp(`(?:^| )${flag}[= ](\\S+)`).exec(line)?.[1];
    });
  const [names, forCloud] = [
    valuesOf('--default-service-account'),
    valuesOf('--default-kubeconfig-service-account').find(Boolean),
  ];
  return new Set(names).size > 1
    ? { unknown: 'the helm-controllers differ in --default-service-account', forCloud }
    : { name: names[0], isAbsent: names.length === 0, forCloud };
}
