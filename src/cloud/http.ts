import { type Json, tryJson } from '../api/json.js';
import { AllowedSources } from '../source/allowed-sources.js';
import { HttpClient } from '../source/http/client.js';
import { describeStatus } from '../source/http/errors.js';
import { Network } from '../source/http/network.js';
import { reasonIn, withoutSent } from '../source/http/reasons.js';
import type { NetworkOptions } from '../source/types.js';

export interface CloudRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | undefined;
}

export interface CloudResponse {
  status: number;
  headers: Record<string, string>;
  text: string;
}

/** Those that the SDKs read. */
const RESPONSE_HEADERS = ['content-type', 'date', 'x-amzn-errortype'];
/** The client sets these itself. */
const OWN_HEADERS = ['host', 'content-length', 'accept-encoding'];

/** The way to the clouds' APIs, with the proxies, authorities and deadlines that chart sources have. */
export class CloudHttp {
  readonly #network: Network;
  readonly #client: HttpClient;

  constructor(options: NetworkOptions) {
    this.#network = new Network(options);
    // No release chooses these hosts, so `--allowed-source` has no say.
    this.#client = new HttpClient(options, this.#network, new AllowedSources([]));
  }

  /** The body of a refusal has lost what it quoted of the request's credentials, so an SDK's error may be shown. */
  async send({ url, method, headers, body }: CloudRequest): Promise<CloudResponse> {
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const);
    const { authorization, ...others } = Object.fromEntries(named.filter(([name]) => !OWN_HEADERS.includes(name)));
    const response = await this.#client.send({
      url,
      method: method === 'GET' ? 'GET' : 'POST',
      headers: others,
      authorization,
      body,
      subject: url.origin,
      access: { secret: {}, origin: url.origin, passCredentials: false, key: '' },
    });
    const { status } = response;
    const text = String(await response.buffer());
    return {
      status,
      headers: Object.fromEntries(RESPONSE_HEADERS.map((name) => [name, response.header(name) ?? ''])),
      text: status < 300 ? text : withoutSent(text, { authorization, body }),
    };
  }

  /** For an API that is called without an SDK. Any answer but 200 is an error. */
  async json(request: CloudRequest): Promise<Json | undefined> {
    const { status, text } = await this.send(request);
    if (status === 200) return tryJson(text);
    throw new Error([`${request.url.host} answered ${describeStatus(status)}`, reasonIn(text) ?? []].flat().join(': '));
  }

  close(): Promise<void> {
    return this.#network.close();
  }
}
