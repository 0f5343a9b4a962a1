import { once } from 'node:events';
import { connect as dial, createServer, type AddressInfo, type Socket } from 'node:net';
import { clock, provide, type Logger, type Part } from '@keelson/injection';
import { defineKind, systemClock, type Clock, type KubeObject } from '@keelson/kube';
import { program, start, type StartOptions } from '@keelson/runtime';
import { ManualClock, type ControlPlane } from '@keelson/testing';
import { onTestFinished } from 'vitest';
import { freePort } from '../support/index.js';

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

export const listOf = (items: readonly object[]) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

export async function installCrd(plane: ControlPlane, crd: KubeObject) {
  await plane.kubectl(['apply', '-f', '-'], { input: JSON.stringify(crd) });
  await plane.kubectl(['wait', '--for=condition=Established', `crd/${crd.metadata.name}`]);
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

export function recordingLog() {
  const lines: string[] = [];
  const record = (message: string, fields?: Record<string, unknown>) =>
    void lines.push(`${message} ${fields?.['error'] instanceof Error ? fields['error'].message : ''}`);
  const log: Logger = { debug: record, info: record, warn: record, error: record, with: () => log };
  return { log, text: () => lines.join('\n') };
}

export interface ReplicaOptions extends StartOptions {
  readonly clock?: Clock;
}

/** Runs a program in this process until the test ends. */
export async function replica(name: string, parts: Part, { clock: time, ...options }: ReplicaOptions) {
  const webhookPort = options.webhookPort ?? (await freePort());
  const { log, text } = recordingLog();
  const overrides = time ? provide(clock, { value: time }) : [];
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  const running = await start(program(name, parts), {
    log,
    overrides,
    bindAddress: '127.0.0.1',
    signal: ended.signal,
    ...options,
    webhookPort,
  });
  onTestFinished(() => running.stop());
  return { running, port: webhookPort, logged: text };
}

/** Stands in for a Service: hands each connection to the next of some ports. */
export async function balancer() {
  const ports: number[] = [];
  const sockets = new Set<Socket>();
  let turn = 0;
  const server = createServer((socket) => {
    const upstream = dial(ports[turn++ % ports.length] ?? 0, '127.0.0.1');
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ] as const) {
      sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
      from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => {
    server.close();
    cut();
  });
  return { port: (server.address() as AddressInfo).port, ports, cut };
}
