import { Failure, type FailureReason } from './failure.js';

type Path = (string | number)[];

/** A failure that one place in a resource causes, so that a check of files can give its line. */
export class SpecFault extends Failure {
  constructor(
    /** Below `spec`. */
    readonly path: Path,
    message: string,
    reason: FailureReason = 'InvalidSpec',
  ) {
    super(reason, message);
  }
}

/** Runs a check, and gives its `Failure` this place. */
export async function checkAt(path: Path, check: () => unknown): Promise<void> {
  try {
    await check();
  } catch (error) {
    throw error instanceof Failure ? new SpecFault(path, error.message, error.reason) : error;
  }
}
