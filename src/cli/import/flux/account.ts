import { objectsAt } from '../../../api/json.js';
import type { KubeClient } from '../../../kube/client.js';
import { ignoring } from '../../../kube/errors.js';

/** The account that Flux gives releases which name none. With no field, they have Flux's own rights. */
export interface FluxAccount {
  name?: string | undefined;
  /** Why that can't be told. */
  unknown?: string;
  /** No helm-controller runs in this cluster. */
  isAbsent?: boolean;
}

const CONTROLLERS = [
  { labelSelector: 'app.kubernetes.io/component=helm-controller' },
  { fieldSelector: 'metadata.name=helm-controller' },
];
const FLAG = /(?:^| )--default-service-account[= ](\S+)/;

/** Only helm-controller's flags say so. Left out, such a release would get the rights of Windvane's operator. */
export async function fluxDefaultAccount(client: KubeClient): Promise<FluxAccount> {
  const lists = CONTROLLERS.map((query) => client.list('/apis/apps/v1/deployments', { query }));
  const controllers = (await Promise.all(lists).catch(ignoring(403)))?.flat();
  if (!controllers)
    return { unknown: "you may not list Deployments in all namespaces, to read helm-controller's flags" };
  const names = controllers.map((controller) => {
    const containers = objectsAt(controller, 'spec', 'template', 'spec', 'containers');
    return FLAG.exec(containers.flatMap(({ command, args }) => [command ?? [], args ?? []].flat()).join(' '))?.[1];
  });
  return new Set(names).size > 1
    ? { unknown: 'the helm-controllers differ in --default-service-account' }
    : { name: names[0], isAbsent: names.length === 0 };
}
