import { Failure } from '../../api/failure.js';

export function notVerified(origin: string, cause: string): Failure {
  return new Failure('VerificationFailed', `cannot verify ${origin}: ${cause}`);
}

export function cosignNeedsRegistry(origin: string): Failure {
  return notVerified(origin, 'cosign signatures exist only in OCI registries; use the provider PGP');
}
