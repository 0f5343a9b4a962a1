import { randomBytes } from 'node:crypto';
import type { ControlPlane } from '@keelson/testing';
import { Agent, request } from 'undici';

/** Creates a namespace that no other test uses, and returns its name. It goes with the control plane. */
export async function freshNamespace(plane: ControlPlane, labels: Record<string, string> = {}): Promise<string> {
  const name = `test-${randomBytes(5).toString('hex')}`;
  const dispatcher = new Agent({ connect: { ca: plane.ca } });
  try {
    const { statusCode, body } = await request(`${plane.server}/api/v1/namespaces`, {
      dispatcher,
      method: 'POST',
      headers: { authorization: `Bearer ${plane.token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ metadata: { name, labels } }),
    });
    const answer = await body.text();
    if (statusCode !== 201) throw new Error(`Cannot create the namespace ${name}: ${answer}`);
    return name;
  } finally {
    await dispatcher.close();
  }
}
