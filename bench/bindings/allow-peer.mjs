// The least that an admission webhook can do: parse the review, and allow it.
import { createServer } from 'node:https';

const { CERT: cert, KEY: key } = process.env;
const server = createServer({ cert, key, minVersion: 'TLSv1.3', keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { apiVersion, kind, request: asked } = JSON.parse(Buffer.concat(chunks).toString());
    const body = JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: true } });
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body);
  });
});
server.listen(0, '127.0.0.1', () => console.log(`Listening on ${server.address().port}.`));
