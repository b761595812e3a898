import { dig, type JsonObject, objectsAt } from '../../api/json.js';
import { SERVICES } from '../../kube/objects.js';
import { loadBalancerAddress } from '../addresses.js';
import { type Cluster, pathTo } from './cluster.js';

function needsAddress(service: JsonObject): boolean {
  return (
    dig(service, 'spec', 'type') === 'LoadBalancer' &&
    dig(service, 'spec', 'loadBalancerClass') === undefined &&
    objectsAt(service, 'status', 'loadBalancer', 'ingress').length === 0
  );
}

/** Stands in for a cloud's default load balancer, which leaves alone any Service that names a class. */
export function provideLoadBalancers(cluster: Cluster): Promise<void> {
  let serial = 0;
  return cluster.watch(SERVICES, (key, service) =>
    cluster.enqueue(`expose ${key}`, async () => {
      if (!service || !needsAddress(service)) return;
      await cluster.patch(`${pathTo(SERVICES, service)}/status`, {
        metadata: { resourceVersion: service.metadata.resourceVersion },
        status: { loadBalancer: { ingress: [{ ip: loadBalancerAddress(serial++) }] } },
      });
    }),
  );
}
