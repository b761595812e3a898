import { stringAt } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import { owningRelease } from '../../helm/ownership.js';
import { type ApiError, hasCode, isNotFound } from '../../kube/errors.js';
import { describe, isBuiltIn, isKind, type KubeObject, keyOf } from '../../kube/objects.js';
import type { ObjectAccess } from '../access.js';
import { describePath, type FieldPath } from '../differences.js';
import { type Address, readLive } from '../identity.js';
import { needsFolding } from '../managed-fields.js';
import { type Merge, threeWayMerge, type Versions } from '../merge/merge.js';
import { immutable, RejectionError, rejection, rejectionFrom } from '../rejections.js';
import { leavingScale, type Scalers } from './autoscaling.js';
import { conflictingFields, without } from './conflicting-fields.js';
import { droppedFields, isBeyondApply, listsBlamedIn, withoutNullLists } from './malformed.js';
import { type Version, Writer } from './writer.js';

export interface ApplyOptions {
  dryRun?: boolean;
  scalers?: Scalers;
  /** Leave the fields that only Helm owns and no manifest has. */
  keepsLeftovers?: boolean;
  /** The object was taken to be absent, and not read. If it exists after all, this throws `Overlooked`. */
  isUnread?: boolean | undefined;
  warn?: ((reason: string, message: string) => void) | undefined;
}

export interface Applied {
  /** As the server holds it, or in a dry run would. */
  object: KubeObject;
  /** The wanted fields that the server left out. */
  dropped: FieldPath[];
  /** Whether Helm owns all that the release asks for; after a dry run, whether it does already. */
  isOwned: boolean;
  /** Whether the count of replicas was left to an autoscaler. */
  isAutoscaled: boolean;
}

/** An object exists that a watch had not yet told of. Nothing was written to it. */
export class Overlooked extends Error {}

const MAX_CONFLICTS = 5;
/** No object has this version. An apply that names it creates the object, and is refused if there is one. */
const NO_OBJECT: Version = { resourceVersion: '1' };

/** One try at making an object what the three-way rule says. */
class Attempt {
  readonly #writer: Writer;
  /** Whether the last write was a server-side apply, which owns all that it sends. */
  applied = false;

  constructor(
    access: ObjectAccess,
    private readonly address: Address,
    private readonly options: ApplyOptions,
    /** An object whose status never rests would outrun every conditional write. */
    private readonly isLast: boolean,
  ) {
    this.#writer = new Writer(access, address, options.dryRun ?? false);
  }

  async create(wanted: KubeObject): Promise<KubeObject> {
    return (await this.#apply(wanted, undefined)) ?? this.#writer.create(wanted);
  }

  /**
   * Server-side apply does it alone where only Helm owns what must go. Otherwise one plain write makes the whole change,
   * so that pods roll once, and the apply that follows only takes ownership.
   */
  async update(live: KubeObject, merge: Merge): Promise<KubeObject> {
    if (!merge.needsPatch && !needsFolding(live)) {
      const applied = await this.#apply(merge.intent, live).catch((error: unknown) => this.#invalid(error));
      if (applied && !(applied instanceof Error)) return applied;
    }
    const patched = await this.#patch(live, merge);
    if (this.options.dryRun) return patched;
    const folded = await this.#writer.fold(patched, merge.intent, this.#version(patched));
    return (await this.#apply(merge.intent, folded)) ?? folded;
  }

  #version(live: KubeObject | undefined): Version {
    return this.isLast ? {} : (live?.metadata ?? (isBuiltIn(this.address.ref) ? NO_OBJECT : {}));
  }

  /** Undefined if the object is one that only a plain write can express. */
  async #apply(object: KubeObject, live: KubeObject | undefined): Promise<KubeObject | undefined> {
    try {
      const result = await this.#writer.apply(object, this.#version(live));
      this.applied = true;
      return result;
    } catch (error) {
      if (!isBeyondApply(error)) throw error;
      const lists = listsBlamedIn(error);
      if (lists.length > 0) this.#warn('UntidyObject', `a key is repeated or missing in ${lists.join(', ')}`);
      return undefined;
    }
  }

  async #patch(live: KubeObject, merge: Merge): Promise<KubeObject> {
    const write = async (writer: Writer, object: KubeObject): Promise<KubeObject> =>
      (await writer.patch(merge.base, object, this.#version(live))) ?? live;
    try {
      return await write(this.#writer, merge.merged);
    } catch (error) {
      const isAccepted = (object: KubeObject): Promise<boolean> =>
        write(this.#writer.dry, object).then(
          () => true,
          (next: unknown) => !rejectionFrom(this.address.ref, next),
        );
      const fields = await conflictingFields(merge, this.#invalid(error), isAccepted);
      if (!fields) throw error;
      const result = await write(this.#writer, without(merge.merged, fields));
      for (const { path, manager } of fields.filter((field) => field.manager))
        this.#warn('FieldRemoved', `${describePath(path)}, set by ${manager}, cannot stand beside the chart's fields`);
      return result;
    }
  }

  /** The error, if it blames fields that may be valid without someone else's. Throws any other again. */
  #invalid(error: unknown): ApiError {
    const blamesFields = hasCode(error, 422, 500) && !isOvertaken(error);
    if (!blamesFields || rejectionFrom(this.address.ref, error).reason !== 'Invalid') throw error;
    return error;
  }

  #warn(reason: string, message: string): void {
    this.options.warn?.(reason, `${describe(this.address.ref)}: ${message}`);
  }
}

/** The server puts back a cluster IP that is removed, and says nothing. */
function staysHeadless({ base, merged }: Merge): boolean {
  const [before, after] = [base, merged].map((service) => stringAt(service, 'spec', 'clusterIP'));
  return isKind(base, 'Service') && before === 'None' && !after && stringAt(merged, 'spec', 'type') !== 'ExternalName';
}

async function applyOnce(
  access: ObjectAccess,
  address: Address,
  versions: Versions,
  attempt: Attempt,
  { scalers, keepsLeftovers, dryRun }: ApplyOptions,
): Promise<Applied> {
  const { live, earlier, wanted } = await leavingScale(access, versions, scalers);
  // Many replies may arrive in one turn of the event loop.
  await pace();
  const merge = live && (await threeWayMerge(live, earlier, wanted, keepsLeftovers));
  if (merge && staysHeadless(merge)) throw new RejectionError(immutable(address.ref, ['spec.clusterIP']));
  let object: KubeObject;
  try {
    if (dryRun && access.isReadOnly) object = merge?.merged ?? wanted;
    else object = await (live && merge ? attempt.update(live, merge) : attempt.create(wanted));
  } catch (error) {
    // Helm owns a field that it applied as null, though admission then gave it a value for good.
    const isFixed = hasCode(error, 422) && rejectionFrom(address.ref, error).reason === 'ImmutableField';
    if (!isFixed || keepsLeftovers || !merge?.removesLeftovers) throw error;
    return applyOnce(access, address, versions, attempt, { scalers, keepsLeftovers: true });
  }
  await pace();
  return {
    object,
    dropped: droppedFields(merge?.intent ?? wanted, object),
    isOwned: merge?.isOwned ?? false,
    isAutoscaled: wanted !== versions.wanted,
  };
}

/** A JSON patch that no longer fits the object is rejected with no cause. */
function isOvertaken(error: unknown): boolean {
  return hasCode(error, 409) || (hasCode(error, 422) && error.causes.length === 0);
}

/** Applies one object by the three-way rule. Upgrades, rollbacks, hooks, CRDs, plans and drift all go through here. */
export async function applyObject(
  access: ObjectAccess,
  address: Address,
  versions: Versions,
  options: ApplyOptions = {},
): Promise<Applied> {
  let { live, wanted } = versions;
  for (let tries = 1; ; tries++) {
    const attempt = new Attempt(access, address, options, tries >= MAX_CONFLICTS);
    try {
      const result = await applyOnce(access, address, { ...versions, live, wanted }, attempt, options);
      return { ...result, isOwned: result.isOwned || (attempt.applied && !options.dryRun) };
    } catch (error) {
      if ((isOvertaken(error) || (live && isNotFound(error))) && tries < MAX_CONFLICTS) {
        live = await readLive(access, address);
        if (live && options.isUnread) throw new Overlooked();
        const owner = live && owningRelease(live);
        if (owner && owner !== keyOf(access.id))
          throw new RejectionError(rejection(address.ref, 'ObjectConflict', `it belongs to the release ${owner}`));
        continue;
      }
      const tidied = hasCode(error, 422) && withoutNullLists(wanted);
      if (!tidied) throw error;
      wanted = tidied;
    }
  }
}
