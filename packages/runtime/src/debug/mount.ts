import { sendText, type ProbeServer, type Route } from '../probe-server.js';
import { loopbackOnly } from './guard.js';
import { DEBUG_HEADER } from './model.js';
import type { Subject } from './subject.js';

const OFF = 'The debug page is off. Start the program with --debug or --local.';

/** Serves `/debug/`. Its code is loaded by the first request, so that it costs a start nothing. */
export function mountDebug(server: ProbeServer, subject: Subject, on: boolean): void {
  let loading: Promise<Route> | undefined;
  const serve = loopbackOnly(async (request, response) => {
    loading ??= import('./routes.js').then(({ debugRoutes }) => debugRoutes(subject));
    await (
      await loading
    )(request, response);
  });
  server.mount(/^\/debug(\/?|\/api\/.*|\/[\w-]+\.\w+)$/, (request, response) => {
    response.setHeader(DEBUG_HEADER, on ? 'on' : 'off');
    return on ? serve(request, response) : sendText(response, 404, OFF);
  });
}
