import {
  keepPreviousData,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import type { Command, Queries, Reply } from '../../cli/ui/protocol.js';

const TOKEN = new URLSearchParams(location.search).get('token') ?? '';

/** The server has answered, and not with what was asked for. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function urlOf(path: string, parameters: object = {}): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return `${path}?${new URLSearchParams([...given, ['token', TOKEN]])}`;
}

async function request<T>(url: string, options: RequestInit): Promise<T> {
  const response = await fetch(url, options).catch(() => {
    throw new Error('windvane ui does not answer. Check that it is still running.');
  });
  const body: unknown = await response.json();
  if (!response.ok) throw new Refused(response.status, (body as Reply).message);
  return body as T;
}

interface ReadOptions {
  /** It is read again whenever this changes. */
  version?: unknown;
  /** Whether the last answer is shown meanwhile. */
  keepsLast?: boolean;
  everyMs?: number;
  enabled?: boolean;
}

/** A read that has failed is tried again at this interval, so that the page recovers by itself. */
const RETRY_MS = 5000;

export function useRead<Name extends keyof Queries>(
  name: Name,
  parameters: Queries[Name][0],
  { version, keepsLast, everyMs, enabled }: ReadOptions = {},
): UseQueryResult<Queries[Name][1]> {
  return useQuery<Queries[Name][1]>({
    queryKey: [name, parameters, version],
    queryFn: ({ signal }) => request(urlOf(`/query/${name}`, parameters), { signal }),
    placeholderData: keepsLast ? keepPreviousData : undefined,
    refetchInterval: ({ state: { error } }) =>
      everyMs ?? (error && !(error instanceof Refused && error.status < 500) ? RETRY_MS : false),
    enabled,
  });
}

export function useCommand(): UseMutationResult<Reply, Error, Command> {
  const headers = { 'content-type': 'application/json' };
  return useMutation({
    mutationFn: (command) =>
      request<Reply>(urlOf('/command'), { method: 'POST', headers, body: JSON.stringify(command) }),
  });
}
