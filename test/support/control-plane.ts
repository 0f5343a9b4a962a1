import { Cluster, connect } from '@keelson/kube';
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from '@keelson/testing';
import { beforeAll } from 'vitest';

/** Runs one control plane for the tests of a file, and hands it over with an admin's client before the first. */
export function useControlPlane(
  receive: (started: { plane: ControlPlane; admin: Cluster }) => unknown,
  options?: ControlPlaneOptions,
): void {
  beforeAll(async () => {
    const plane = await startControlPlane(options);
    const admin = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }) });
    receive({ plane, admin });
    return async () => {
      await admin.close();
      await plane.stop();
    };
  });
}
