import { request as plainRequest } from 'node:http';
import { request as secureRequest, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

/** Returns the body of a 200 response, and throws for anything else. */
export function probe(url: string, options: RequestOptions = {}, body?: string): Promise<string> {
  const request = url.startsWith('https:') ? secureRequest : plainRequest;
  return new Promise((resolve, reject) => {
    request(url, { ...options, agent: false, signal: AbortSignal.timeout(10_000) }, (response) => {
      text(response).then((answer) => {
        if (response.statusCode === 200) return resolve(answer);
        const failing = answer.split('\n').filter((line) => !line.startsWith('[+]'));
        return reject(new Error(`${url} answered ${response.statusCode}: ${failing.join(' ').trim()}`));
      }, reject);
    })
      .on('error', reject)
      .end(body);
  });
}
