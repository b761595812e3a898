import { Failure } from '../../api/failure.js';
import { ProxyVariableError, proxyFromVariables } from '../../kube/proxy.js';
import type { SourceOptions } from '../types.js';

/** The proxy for a source. One rule serves our client and git. */
export function proxyFor(url: URL, env: SourceOptions['env']): URL | undefined {
  try {
    return proxyFromVariables(url, env, { dotCoversDomain: true });
  } catch (error) {
    if (!(error instanceof ProxyVariableError)) throw error;
    throw new Failure('SourceUnavailable', `the operator's ${error.message}`);
  }
}
