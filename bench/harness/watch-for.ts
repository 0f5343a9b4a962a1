import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { connect, type KubeObject } from '@keelson/kube';
import type { Server } from './suite.js';

const TIMEOUT_MS = 600_000;

/** Starts a watch. `reached` is the moment, by `performance.now()`, by which `count` objects have changed so that they pass. */
export async function watchFor<T extends KubeObject = KubeObject>(
  { plane }: Server,
  collection: string,
  count: number,
  passes: (object: T) => boolean,
): Promise<{ reached: Promise<number> }> {
  const transport = connect({ kubeconfig: plane.kubeconfig });
  const list = await transport.request({ method: 'GET', path: `${collection}?limit=1` });
  const { metadata } = JSON.parse(list.body.toString()) as KubeObject;
  const path = `${collection}?watch=1&resourceVersion=${metadata.resourceVersion}`;
  const { status, body } = await transport.watch({ method: 'GET', path, signal: AbortSignal.timeout(TIMEOUT_MS) });
  assert.equal(status, 200);

  const read = async (): Promise<number> => {
    const passed = new Set<string | undefined>();
    // Closing the transport ends the body with an error, after the last line that is read.
    for await (const line of createInterface(Readable.from(body)).on('error', () => {})) {
      const { object } = JSON.parse(line) as { object: T };
      if (passes(object) && passed.add(object.metadata.uid).size === count) return performance.now();
    }
    throw new Error(`The watch of ${collection} ended after ${passed.size} of ${count} objects.`);
  };
  return { reached: read().finally(() => transport.close()) };
}
