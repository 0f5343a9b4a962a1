import { provide } from 'keelson';
import type { OutsideOptions, SimulateOptions } from 'keelson/testing';
import { Cloud, cloud } from './cloud.js';

/** What a bug and its mended twin are both put through. */
export type Story<Outside = undefined> = Omit<SimulateOptions<Outside>, 'controllers'>;

export const key = { namespace: 'default', name: 'photos' };
export const photos = { metadata: key, spec: { size: 10 } };

export const fakeCloud: OutsideOptions<Cloud> = {
  create: () => new Cloud(),
  provide: (fake) => provide(cloud, { value: fake }),
  // IDs depend on how many disks there have ever been.
  state: ({ disks }) => disks.map(({ name, size }) => ({ name, size })),
};
