import { clock, provide, token } from '@keelson/injection';
import { systemClock } from '@keelson/kube';
import { ConfigMap, Pod, ServiceAccount } from '@keelson/kube/kinds';
import { syncController } from '@keelson/reconciler';
import { program, start } from '@keelson/runtime';
import { eventually } from '@keelson/testing';
import { Subject } from 'rxjs';
import { it } from 'vitest';
import { settings, settingsFrom } from '../../packages/kafka/src/config/index.js';
import { egressOf, resourceOf } from '../../packages/kafka/src/contract/fixtures/entries.js';
import { parseStrictly } from '../../packages/kafka/src/contract/fixtures/proto.js';
import {
  contract,
  ContractFullError,
  contractKeeper,
  ResourceMissingError,
} from '../../packages/kafka/src/contract/index.js';
import { contractWriter } from '../../packages/kafka/src/contract/writer.js';
import { kafkaControllers } from '../../packages/kafka/src/controllers.js';
import { FakeKafka } from '../../packages/kafka/src/kafka/fixtures/fake-kafka.js';
import { kafkaAdmin } from '../../packages/kafka/src/kafka/index.js';
import { volumeGeneration } from '../../packages/kafka/src/data-plane/index.js';
import { freshNamespace, recordingLog, useControlPlane } from '../support/index.js';

let plane;
let admin;

useControlPlane((started) => ({ plane, admin } = started));

/** A contract in a namespace of its own, and processes in which each key makes the one change that a test gives it. */
async function setUp({ expect, onTestFinished }, chosen?: string) {
  const namespace = chosen ?? (await freshNamespace(plane));
  const own = settingsFrom({ BROKER_DATA_PLANE_CONFIG_MAP_NAMESPACE: namespace, BROKER_SYSTEM_NAMESPACE: namespace });
  const key = { namespace, name: own.contractName };
  const maps = admin.client(ConfigMap);
  const text = async () => Buffer.from((await maps.get(key)).binaryData.data, 'base64').toString();
  const read = async () => JSON.parse(await text());
  const write = (json) => maps.patch(key, { binaryData: { data: Buffer.from(json).toString('base64') } });
  const uids = async () =>
    (await read()).resources?.flatMap(({ uid, egresses = [] }) => [uid, ...egresses.map((egress) => egress.uid)]);

  async function launch(time = systemClock) {
    const [wakes, jobs, outcomes, runs] = [new Subject(), new Map(), new Map(), []];
    const owners = syncController({
      name: 'owners',
      keys: [],
      inject: { contract },
      wakeOn: [token('wakes', { value: wakes })],
      async sync(given, context) {
        if (!jobs.has(context.key)) return;
        runs.push(context.key);
        try {
          await jobs.get(context.key)(given.contract);
          outcomes.set(context.key, 'stored');
        } catch (error) {
          if (!(error instanceof ContractFullError || error instanceof ResourceMissingError)) throw error;
          outcomes.set(context.key, error.name);
        }
      },
    });
    const parts = [owners, contractKeeper, volumeGeneration, provide(settings, { value: own })];
    const running = await start(program('contract', parts), {
      kubeconfig: plane.kubeconfig,
      systemNamespace: namespace,
      disableHa: true,
      log: recordingLog().log,
      overrides: provide(clock, { value: time }),
    });
    onTestFinished(() => running.stop());
    const ask = (name, job) => {
      jobs.set(name, job);
      outcomes.delete(name);
      wakes.next(name);
    };
    const reaches = (name, outcome = 'stored') => eventually(() => expect(outcomes.get(name)).toBe(outcome));
    const run = (name, job, outcome?) => (ask(name, job), reaches(name, outcome));
    const broker = (uid) => run(uid, (to) => to.putResource(resourceOf(uid)));
    const trigger = (uid, more?, outcome?) => run(uid, (to) => to.putEgress('b', egressOf(uid, more)), outcome);
    return { running, runs, outcomes, ask, reaches, run, broker, trigger };
  }
  return { expect, namespace, key, maps, text, read, write, uids, launch };
}

it.concurrent('stores 1,000 egresses from two processes in few writes, with one run each', async (context) => {
  const { expect, launch, read, text, uids } = await setUp(context);
  const replicas = await Promise.all([launch(), launch()]);
  await replicas[0].broker('b');
  await replicas[1].trigger('first');
  const before = BigInt((await read()).generation);
  for (let index = 0; index < 1000; index++)
    replicas[index % 2].ask(`t${index}`, (to) => to.putEgress('b', egressOf(`t${index}`)));
  await eventually(() => expect(replicas.map(({ outcomes }) => outcomes.size)).toEqual([501, 501]));
  expect(new Set(await uids()).size).toBe(1002);
  expect(parseStrictly(await text())).toEqual(await read());
  // A write raises the generation by at least one.
  expect(BigInt((await read()).generation) - before).toBeLessThanOrEqual(100n);
  expect(replicas.flatMap(({ runs }) => runs).filter((name) => name.startsWith('t'))).toHaveLength(1000);
});

it.concurrent('wakes only the owner of an edited or deleted entry, and keeps what is foreign', async (context) => {
  const { expect, launch, read, text, write, uids } = await setUp(context);
  const { broker, trigger, reaches, run, runs } = await launch();
  await trigger('edited', {}, 'ResourceMissingError');
  await broker('b');
  await Promise.all([reaches('edited'), trigger('deleted'), trigger('calm')]);
  runs.length = 0;

  const [{ egresses }] = (await read()).resources;
  const left = structuredClone(egresses).filter(({ uid }) => uid !== 'deleted');
  left.find(({ uid }) => uid === 'edited').destination = 'http://elsewhere';
  const foreign = '{"uid":"foreign","big":18446744073709551615}';
  const ours = JSON.stringify(resourceOf('b', { egresses: left }));
  await write(`{"generation":"${(await read()).generation}","resources":[${foreign},${ours}]}`);
  await eventually(async () => expect((await read()).resources[1].egresses).toEqual(expect.arrayContaining(egresses)));
  expect(await text()).toContain(foreign);

  await run('marker', (to) => to.removeEgress('never there'));
  expect(runs.toSorted((a, b) => a.localeCompare(b))).toEqual(['deleted', 'edited', 'marker']);
  const settled = await text();
  await Promise.all([broker('b'), trigger('calm'), run('marker', (to) => to.removeResource('never there'))]);
  expect(await text()).toBe(settled);
  await run('calm', (to) => to.removeEgress('calm'));
  expect((await uids()).toSorted()).toEqual(['b', 'deleted', 'edited', 'foreign']);
});

it.concurrent('rebuilds a contract that is deleted, corrupt or put back, at a higher generation', async (context) => {
  const { expect, launch, read, text, write, uids, maps, key } = await setUp(context);
  const { broker, trigger } = await launch();
  await broker('b');
  await trigger('t');
  const old = await text();
  for (const harm of [() => maps.delete(key), () => write('{"resources":['), () => write(''), () => write(old)]) {
    const before = BigInt((await read()).generation);
    await harm();
    await eventually(async () => {
      expect(await uids()).toEqual(['b', 't']);
      expect(BigInt((await read()).generation)).toBeGreaterThan(before);
    });
  }
});

it.concurrent('raises the generation after a deletion while stopped, though the clock went back', async (context) => {
  const { expect, launch, read, write, maps, key } = await setUp(context);
  const first = await launch();
  await eventually(read);
  await write('{"generation":"9007199254740993"}');
  await first.broker('b');
  const before = BigInt((await read()).generation);
  expect(before).toBeGreaterThan(9007199254740993n);
  await first.running.stop();
  await maps.delete(key);
  await launch({ ...systemClock, now: () => 1000 });
  expect(BigInt((await eventually(read)).generation)).toBeGreaterThan(before);
});

it.concurrent('refuses only what does not fit, and wakes it when there is room', async (context) => {
  const { expect, launch, uids } = await setUp(context);
  const { broker, trigger, run, reaches, runs } = await launch();
  const large = { destinationCACerts: 'é'.repeat(300_000) };
  await broker('b');
  await Promise.all([trigger('first', large), trigger('second', large, 'ContractFullError'), trigger('small')]);
  await trigger('later');
  expect(await uids()).toEqual(['b', 'first', 'small', 'later']);
  expect(runs.filter((name) => name === 'second')).toHaveLength(1);
  await run('first', (to) => to.removeEgress('first'));
  await reaches('second');
  expect(await uids()).toEqual(['b', 'small', 'later', 'second']);
});

it.concurrent('does not write for a run that loses its key after the batch has begun', async (context) => {
  const { expect, launch, uids } = await setUp(context);
  const { running, broker } = await launch();
  await broker('b');
  let checks = 0;
  const loser = {
    assertMayWrite() {
      if (++checks > 2) throw new Error('lost');
    },
  };
  const change = { type: 'putResource', resource: resourceOf('lost') };
  await Promise.all([expect(running.get(contractWriter).submit(loser, change)).rejects.toThrow('lost'), broker('c')]);
  expect(await uids()).toEqual(['b', 'c']);
});

it.concurrent('lets a removal through when the contract has gone with its namespace', async (context) => {
  const { expect, launch, maps, key } = await setUp(context, 'gone');
  const { run } = await launch();
  await Promise.all([run('b', (to) => to.removeResource('b')), run('t', (to) => to.removeEgress('t'))]);
  expect(await maps.get(key)).toBeUndefined();
});

it.concurrent('annotates lagging data-plane pods, new ones too, and no others', async (context) => {
  const { expect, launch, read, namespace } = await setUp(context);
  const pods = admin.client(Pod);
  await admin.client(ServiceAccount).apply({ metadata: { namespace, name: 'default' } });
  const spec = { containers: [{ name: 'main', image: 'none' }] };
  const add = (name, app) => pods.create({ metadata: { namespace, name, labels: { app } }, spec });
  const annotations = async () =>
    (await pods.list({ namespace })).map(({ metadata }) => metadata.annotations?.volumeGeneration);
  await Promise.all([add('a', 'other'), add('b', 'kafka-broker-receiver')]);
  const { broker } = await launch();
  await broker('first');
  await broker('second');
  const { generation } = await read();
  await eventually(async () => expect(await annotations()).toEqual([undefined, generation]));
  await add('c', 'kafka-broker-dispatcher');
  await eventually(async () => expect(await annotations()).toEqual([undefined, generation, generation]));
});

it('makes the namespace of the contract with --local', async ({ expect, onTestFinished }) => {
  const own = settingsFrom({ BROKER_DATA_PLANE_CONFIG_MAP_NAMESPACE: 'made-locally' });
  const overrides = [provide(settings, { value: own }), provide(kafkaAdmin, { value: new FakeKafka() })];
  const options = { kubeconfig: plane.kubeconfig, local: true, disableHa: true, log: recordingLog().log, overrides };
  const running = await start(program('keelson-kafka', kafkaControllers), options);
  onTestFinished(() => running.stop());
  const key = { namespace: 'made-locally', name: own.contractName };
  await eventually(async () => expect(await admin.client(ConfigMap).get(key)).toBeDefined());
});
