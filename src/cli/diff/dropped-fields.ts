import { describe } from '../../kube/objects.js';
import { applyObject } from '../../objects/apply/apply.js';
import { describePath } from '../../objects/differences.js';
import { isServed } from '../../objects/identity.js';
import type { PlanContext } from '../../plan/context.js';
import type { Preflight } from '../../plan/preflight.js';

const MAX_NAMED_FIELDS = 5;

/** A sentence for each object with fields that the server would drop. The plan has judged all that it would refuse. */
export async function droppedFieldNotes(context: PlanContext, { steps, scalers }: Preflight): Promise<string[]> {
  const notes = steps.map(async ({ placed, action, live, earlier }) => {
    if (action === 'none' || action === 'recreate' || !isServed(placed)) return [];
    const versions = { live, earlier, wanted: placed.object };
    const { dropped = [] } =
      (await applyObject(context, placed, versions, { dryRun: true, scalers }).catch(() => undefined)) ?? {};
    const fields = dropped.slice(0, MAX_NAMED_FIELDS).map(describePath).join(', ');
    return fields ? [`The server does not know ${fields} in ${describe(placed.ref)}, and would leave that out`] : [];
  });
  return (await Promise.all(notes)).flat();
}
