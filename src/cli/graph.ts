import { secretFree, words } from '../api/masked.js';
import { dependencyGraph } from '../views/graph.js';
import { listReleases } from '../views/reader.js';
import { asMermaid, asTree } from './draw/graph.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { serialize } from './output.js';
import { getRelease, inSession, placeOf } from './session.js';

interface GraphFlags extends ClusterFlags {
  output?: DataFormat | 'tree' | 'mermaid';
}

export function graph(name: string | undefined, flags: GraphFlags, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal, scope } = session;
    const start = name === undefined ? await listReleases(session, scope) : [await getRelease(session, name)];
    const nodes = await dependencyGraph(session, start);
    if (flags.output === 'json' || flags.output === 'yaml')
      terminal.data(
        serialize(
          { nodes: nodes.map(({ id, kind, phase, dependsOn }) => ({ id, kind, phase, dependsOn })) },
          flags.output,
        ),
      );
    else if (flags.output === 'mermaid') terminal.printAll(asMermaid(nodes));
    else if (nodes.length === 0) terminal.note(words`No HelmReleases in ${secretFree(placeOf(scope))}.`);
    else terminal.printAll(asTree(nodes));
  });
}
