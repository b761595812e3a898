/** From a set of the files to its HelmReleases, by the operator's own code, with all that would stop the set. */
import type { HelmReleaseSet } from '../../../api/set.js';
import { SpecFault } from '../../../api/spec-fault.js';
import { checkSet, prototypeOf } from '../../../fleet/check-set.js';
import { counted } from '../../../fleet/decide/decision.js';
import { childOf, refuseSharedReleases } from '../../../fleet/expand.js';
import { discoveredKind, type Target, targetsOf } from '../../../fleet/targets.js';
import { Redactor } from '../../../values/redactor.js';
import type { Candidates } from '../../manifests/candidates.js';
import type { Finding } from '../findings.js';
import { checkFields, type Written } from '../written.js';
import { Child } from './child.js';
import { examplesFor, standInFor } from './stand-ins.js';

export interface WrittenSet {
  written: Written<HelmReleaseSet>;
  /** For the targets that the files show. Where the set has errors, some or all may be missing. */
  children: Child[];
  standIns: Child[];
  /** One for each discovery, which makes the answer partial. */
  notes: Finding[];
}

/** An expression's error may quote a value of a set that was encrypted. */
function refuse(written: Written<HelmReleaseSet>, { path, message }: SpecFault, more = ''): Promise<void> {
  const redactor = new Redactor();
  redactor.addValues(written.manifest.secrets);
  return written.refuse(['spec', ...path], redactor.redact(message) + more);
}

/** A place that fails for many targets is refused once. */
async function childrenOf(written: Written<HelmReleaseSet>, targets: readonly Target[]): Promise<Child[]> {
  const set = written.resource;
  const children: Child[] = [];
  const faults = new Map<string, { first: SpecFault; others: number }>();
  for (const target of targets) {
    try {
      children.push(new Child(written, target, await childOf(set, set.spec, target)));
    } catch (error) {
      if (!(error instanceof SpecFault)) throw error;
      const known = faults.get(String(error.path));
      if (known) known.others++;
      else faults.set(String(error.path), { first: error, others: 0 });
    }
  }
  for (const { first, others } of faults.values())
    await refuse(written, first, others > 0 ? ` (it fails for ${counted(others, 'more target')})` : '');
  return children;
}

async function discoveryNotes(written: Written<HelmReleaseSet>, targets: readonly Target[]): Promise<Finding[]> {
  const notes: Finding[] = [];
  for (const [index, entry] of written.resource.spec.targets.entries()) {
    const kind = discoveredKind(entry);
    if (!kind) continue;
    const count = targets.filter((target) => target.entry === index).length;
    const found = count > 0 ? `the files have ${count}` : 'the files have none, so a stand-in is rendered';
    const text = `The answer is partial: only the cluster knows all the ${kind}s that targets[${index}] selects, and ${found}`;
    notes.push(await written.finding('note', ['spec', 'targets', index], text));
  }
  return notes;
}

/** What stops the set goes to `written.errors`. */
export async function expandSet(written: Written<HelmReleaseSet>, found: Candidates): Promise<WrittenSet> {
  const result: WrittenSet = { written, children: [], standIns: [], notes: [] };
  if (!written.isStorable) return result;
  const [set, errorCount] = [written.resource, written.errors.length];
  await checkFields(written, prototypeOf(set), ['spec', 'template', 'spec']);
  if (written.errors.length > errorCount) return result;
  try {
    await checkSet(set);
    const targets = targetsOf(set, found);
    result.notes = await discoveryNotes(written, targets);
    result.children = await childrenOf(written, targets);
    refuseSharedReleases(
      result.children.map(({ resource }) => resource),
      (name) => targets.find((target) => target.name === name)?.entry ?? 0,
    );
    for (const example of written.errors.length > errorCount ? [] : examplesFor(set, targets)) {
      const standIn = await standInFor(written, example);
      if (standIn) result.standIns.push(standIn);
    }
  } catch (error) {
    if (!(error instanceof SpecFault)) throw error;
    await refuse(written, error);
  }
  return result;
}
