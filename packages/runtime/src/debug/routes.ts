import type { ServerResponse } from 'node:http';
import { PAGE_HEADERS } from '../page.js';
import { sendText, type Route } from '../probe-server.js';
import { explain } from './explain.js';
import { listKeys } from './keys.js';
import { overview } from './overview.js';
import { QueryError } from './query.js';
import type { Subject } from './subject.js';

const API = new Map<string, (subject: Subject, query: URLSearchParams) => unknown>([
  ['api/overview', overview],
  ['api/keys', listKeys],
  ['api/explain', explain],
]);

async function sendFile(response: ServerResponse, name: string): Promise<void> {
  const { pageFile } = await import('./page/index.js');
  const file = pageFile(name);
  if (file) response.writeHead(200, file.headers).end(file.body);
  else sendText(response, 404, `Not found. Try ${['', ...API.keys()].map((known) => `/debug/${known}`).join(', ')}.`);
}

export function debugRoutes(subject: Subject): Route {
  return async ({ url = '' }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    if (pathname === '/debug') return void response.writeHead(302, { location: 'debug/' }).end();
    const name = pathname.slice('/debug/'.length);
    const answer = API.get(name);
    if (!answer) return await sendFile(response, name);
    try {
      const body = JSON.stringify(await answer(subject, searchParams));
      response.writeHead(200, { ...PAGE_HEADERS, 'content-type': 'application/json; charset=utf-8' }).end(body);
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      sendText(response, error.status, error.message);
    }
  };
}
