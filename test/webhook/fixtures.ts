import { defineKind, systemClock, type Clock, type KubeObject } from '@keelson/kube';
import { ManualClock, type ControlPlane } from '@keelson/testing';
import { inEffect } from '../../packages/cli/src/install/in-effect.js';

export interface Widget extends KubeObject {
  spec: { size?: number; colour?: string };
}

/** A kind in a group of its own, so that no test's webhooks meet another's objects. */
export function widgetsOf(group: string) {
  const names = { group, kind: 'Widget', plural: 'widgets', namespaced: true, status: { subresource: true } };
  const version = (name: string) => ({
    name,
    served: true,
    storage: name === 'v1',
    subresources: { status: {} },
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
  });
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: ['v1', 'v2', 'v3'].map(version),
    },
  };
  return {
    crd,
    Widget: defineKind<Widget>({ ...names, version: 'v1' }),
    V2: defineKind<KubeObject & { spec: { inches?: number } }>({ ...names, version: 'v2' }),
    V3: defineKind<KubeObject & { spec: { label: string } }>({ ...names, version: 'v3' }),
  };
}

export async function installCrd(plane: ControlPlane, crd: KubeObject) {
  await plane.kubectl(['apply', '-f', '-'], { input: JSON.stringify(crd) });
  await inEffect(plane, [crd]);
}

/** Long timers wait for the test. Short ones, such as retries and the deadlines of requests, run in real time. */
export class SlowClock extends ManualClock implements Clock {
  readonly #shortMs: number;

  constructor(start: number, shortMs = 15_000) {
    super(start);
    this.#shortMs = shortMs;
  }

  override after(ms: number, callback: () => void) {
    return ms <= this.#shortMs ? systemClock.after(ms, callback) : super.after(ms, callback);
  }
}
