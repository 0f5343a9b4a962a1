import { request, type RequestOptions } from 'node:https';

/** Sends one request with nothing but Node, and returns the body of a 200 unparsed. */
export function send(url: string, options: RequestOptions, body: Buffer | string): Promise<string> {
  return new Promise((resolve, reject) => {
    request(url, options, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
      response.on('error', reject).on('end', () => {
        if (response.statusCode === 200) resolve(text);
        else reject(new Error(`${url} answered ${response.statusCode}: ${text}`));
      });
    })
      .on('error', reject)
      .end(body);
  });
}
