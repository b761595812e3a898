import { readFile } from 'node:fs/promises';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { prettifyError, ZodError } from 'zod';
import { Failure, messageOf } from '../../api/failure.js';
import { ApiError, ConnectionError } from '../../kube/errors.js';
import { linkedAbort } from '../../kube/timing.js';
import { perform } from './commands.js';
import { type PageContext, Refusal } from './context.js';
import { type Guard, SECURITY_HEADERS } from './guard.js';
import type { Queries, Topics } from './protocol.js';
import { QUERIES } from './queries.js';
import { stream } from './stream.js';
import { TOPICS } from './topics.js';

const BUILT_PAGE = new URL('../../../dist/page/', import.meta.url);
const FILES: Record<string, [file: string, type: string]> = {
  '/': ['index.html', 'text/html'],
  '/main.js': ['main.js', 'text/javascript'],
  '/main.css': ['main.css', 'text/css'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
};
const MAX_BODY_BYTES = 64 * 1024;

function reply(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  if (error instanceof ZodError || error instanceof SyntaxError) return 400;
  if (error instanceof Failure && error.reason === 'NotAllowed') return 403;
  if (error instanceof ApiError) return error.code === 403 ? 403 : 502;
  // What a command refuses, it refuses for the state that things are in.
  return error instanceof ConnectionError ? 502 : 409;
}

async function route(
  context: PageContext,
  guard: Guard,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://page');
  if (guard.admit(request, searchParams) === 'ticket')
    return void response.writeHead(303, { location: `/?token=${guard.token}` }).end();
  if (request.method === 'POST' && pathname === '/command') {
    if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) throw new Refusal(413, 'That is too long');
    return reply(response, 200, await perform(context, await json(request)));
  }
  if (request.method !== 'GET') throw new Refusal(405, 'Only /command takes anything but GET');
  const parameters = Object.fromEntries(searchParams);
  const [, section, name = ''] = pathname.split('/');
  if (section === 'stream' && Object.hasOwn(TOPICS, name))
    return stream(context, name as keyof Topics, parameters, response);
  if (section === 'query' && Object.hasOwn(QUERIES, name))
    return reply(response, 200, await QUERIES[name as keyof Queries](context, parameters));
  const [file, type] = FILES[pathname] ?? [];
  if (!file) throw new Refusal(404, 'There is no such page');
  const content = await readFile(new URL(file, BUILT_PAGE), 'utf8');
  response.writeHead(200, { 'content-type': `${type}; charset=utf-8` });
  response.end(pathname === '/' ? content.replaceAll('TOKEN', guard.token) : content);
}

/** Whatever a request has started ends when its browser goes away. */
export function pageServer(context: PageContext, guard: Guard): RequestListener {
  return (request, response) => {
    const ended = linkedAbort(context.session.signal);
    const { signal } = ended;
    response.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
    response.on('close', () => {
      ended.abort();
      ended.release();
    });
    const session = { ...context.session, signal, client: context.session.client.until(signal) };
    route({ ...context, session }, guard, request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else if (request.headers.accept?.includes('text/html'))
        response
          .writeHead(statusOf(error), { 'content-type': 'text/plain; charset=utf-8' })
          .end(`${messageOf(error)}.\n`);
      else
        reply(response, statusOf(error), {
          message: error instanceof ZodError ? prettifyError(error) : messageOf(error),
        });
    });
  };
}
