import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { systemClock } from '@keelson/kube';
import { eventually, ManualClock } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { authSecret } from '../../../packages/kafka/src/kafka/fixtures/secret.js';
import { dial } from '../../../packages/kafka/src/kafka/platformatic.js';
import { DEADLINE_MS, Pool } from '../../../packages/kafka/src/kafka/pool.js';
import { adminOn } from '../../../packages/kafka/src/kafka/pooled-admin.js';
import { authority, createAuthority, serving } from '../../../packages/kube/src/connection/fixtures/pki.js';
import { startKafkaBroker } from '../../../scripts/kafka-broker.js';
import { clientOf } from './client.js';

const password = 'open-sesame';
let broker, kafka, plain;
beforeAll(async () => {
  broker = await startKafkaBroker({ security: { ...serving, ca: authority.ca, password } });
  [kafka, plain] = [clientOf(broker.servers.plain), at(broker.servers.plain)];
  await kafka.addTopic('orders');
  // The first request of a group makes Kafka create the topic for offsets.
  const pool = new Pool(dial, systemClock);
  await eventually(() => adminOn(pool).initializeOffsets(plain, 'orders', 'first')).finally(() => pool.close());
});
afterAll(() => broker?.stop());

function adminWith(clock = systemClock) {
  const pool = new Pool(dial, clock);
  onTestFinished(() => pool.close());
  return adminOn(pool);
}

const at = (servers, keys?) => ({ bootstrapServers: servers.split(','), secret: keys && authSecret(keys) });
const reasonOf = (call) =>
  call.then(
    () => 'success',
    (error) => error.reason ?? error,
  );

describe('topics', () => {
  const spec = (name) => ({ name, partitions: 7, replicationFactor: 1, config: { 'retention.ms': '60000' } });

  it('are created as asked, confirmed once, and deleted by their ID', async () => {
    const admin = adminWith();
    const id = await admin.createTopic(plain, spec('made'));
    expect(await eventually(() => kafka.describe('made'))).toMatchObject({ id, partitionsCount: 7 });
    const resources = [{ resourceType: 2, resourceName: 'made', configurationKeys: ['retention.ms'] }];
    expect(await kafka.admin((one) => one.describeConfigs({ resources }))).toMatchObject([
      { configs: [{ value: '60000' }] },
    ]);
    expect(await admin.createTopic(plain, spec('made'))).toBeUndefined();

    expect(await admin.deleteTopic(plain, { name: 'made', id })).toBe(true);
    await expect.poll(kafka.topics).not.toContain('made');
    expect(await admin.deleteTopic(plain, { name: 'made', id })).toBe(true);

    await kafka.addTopic('made');
    expect(await admin.deleteTopic(plain, { name: 'made', id })).toBe(false);
    expect(await kafka.topics()).toContain('made');
  });

  it("are refused in Kafka's words", async () => {
    await expect(adminWith().createTopic(plain, { ...spec('wide'), replicationFactor: 3 })).rejects.toMatchObject({
      reason: 'KafkaRefused',
      message: expect.stringContaining('INVALID_REPLICATION_FACTOR'),
    });
  });

  it('are not created by looking for them', async () => {
    const admin = adminWith();
    expect(await reasonOf(admin.initializeOffsets(plain, 'absent', 'group'))).toBe('TopicNotFound');
    expect(await reasonOf(admin.checkTopic(plain, 'absent'))).toBe('TopicNotFound');
    expect(await reasonOf(admin.checkTopic(plain, '__consumer_offsets'))).toBe('InvalidTopic');
    expect(await kafka.topics()).not.toContain('absent');
  });
});

describe('groups', () => {
  it('start at the end of each partition, and no offset ever moves', async () => {
    const admin = adminWith();
    await kafka.addTopic('events');
    await kafka.produce('events', 1, 3);
    await admin.initializeOffsets(plain, 'events', 'early');
    await kafka.produce('events', 0, 2);
    await kafka.growTo('events', 3);
    await kafka.produce('events', 2, 1);
    for (const group of ['early', 'late']) await admin.initializeOffsets(plain, 'events', group);
    expect([await kafka.offsets('early'), await kafka.offsets('late')]).toEqual([
      [0, 3, 1],
      [2, 3, 1],
    ]);
  });

  it('take no offset for an added partition, and are not deleted, while they have a member', async () => {
    const admin = adminWith();
    await kafka.addTopic('busy');
    await admin.initializeOffsets(plain, 'busy', 'busy');
    const leave = await kafka.join('busy', 'busy');
    await admin.initializeOffsets(plain, 'busy', 'busy');
    await kafka.growTo('busy', 3);
    expect(await reasonOf(admin.initializeOffsets(plain, 'busy', 'busy'))).toBe('GroupNotEmpty');
    expect(await reasonOf(admin.deleteGroup(plain, 'busy'))).toBe('GroupNotEmpty');

    await leave();
    await eventually(() => admin.initializeOffsets(plain, 'busy', 'busy'));
    expect(await kafka.offsets('busy')).toEqual([0, 0, 0]);
    expect([await admin.deleteGroup(plain, 'busy'), await admin.deleteGroup(plain, 'busy')]).toEqual([0, 0]);
    expect(await kafka.groups()).not.toContain('busy');
  });

  it('stay while they have unread events, in an added partition too, and go once Kafka has dropped those', async () => {
    const admin = adminWith();
    await kafka.addTopic('lagging');
    await admin.initializeOffsets(plain, 'lagging', 'lagging');
    await kafka.growTo('lagging', 3);
    await Promise.all([kafka.produce('lagging', 0, 2), kafka.produce('lagging', 2, 3)]);
    expect(await admin.deleteGroup(plain, 'lagging')).toBe(5);
    expect(await kafka.offsets('lagging')).toEqual([0, 0]);

    const partitions = [0, 2].map((partition) => ({ partition, offset: -1n }));
    await kafka.admin((one) => one.deleteRecords({ topics: [{ name: 'lagging', partitions }] }));
    expect(await admin.deleteGroup(plain, 'lagging')).toBe(0);
    expect(await kafka.groups()).not.toContain('lagging');
  });
});

describe('security', () => {
  const ssl = { protocol: 'SSL', 'ca.crt': authority.ca, 'user.skip': 'true' };

  it('trusts only the roots of the Secret', async () => {
    const [admin, other] = [adminWith(), await createAuthority()];
    await admin.initializeOffsets(at(broker.servers.tls, ssl), 'orders', 'tls');
    for (const ca of [other.ca, '']) {
      const call = admin.checkTopic(at(broker.servers.tls, { ...ssl, 'ca.crt': ca }), 'orders');
      expect(await reasonOf(call)).toBe('KafkaAuthenticationFailed');
    }
  });

  it("refuses another host's certificate", async () => {
    const byName = at(broker.servers.tls.replace('127.0.0.1', 'localhost'), ssl);
    await expect(adminWith().checkTopic(byName, 'orders')).rejects.toThrow('ERR_TLS_CERT_ALTNAME_INVALID');
  });

  it('shows a client certificate', async () => {
    const [admin, { cert, key }] = [adminWith(), await authority.issue('alice')];
    await expect(admin.checkTopic(at(broker.servers.mtls, ssl), 'orders')).rejects.toThrow('auth Secret');
    const keys = { ...ssl, 'user.skip': 'false', 'user.crt': cert, 'user.key': key };
    await admin.initializeOffsets(at(broker.servers.mtls, keys), 'orders', 'mtls');
  });

  describe.each([
    ['SASL_PLAINTEXT', 'sasl'],
    ['SASL_SSL', 'sasltls'],
  ])('over %s', (protocol, listener) => {
    const as = (keys) =>
      at(broker.servers[listener], { protocol, 'ca.crt': authority.ca, user: 'alice', password, ...keys });

    it.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])(
      'logs in with %s, and quotes no wrong password',
      async (mechanism) => {
        const admin = adminWith();
        const error = await admin
          .checkTopic(as({ 'sasl.mechanism': mechanism, password: 'mistyped' }), 'orders')
          .catch((caught) => caught);
        expect(error.reason).toBe('KafkaAuthenticationFailed');
        expect(inspect(error, { depth: null })).not.toMatch(/mistyped|alice/);
        await admin.initializeOffsets(as({ 'sasl.mechanism': mechanism }), 'orders', protocol + mechanism);
        expect(await kafka.offsets(protocol + mechanism)).toEqual([0, 0]);
      },
    );

    it('never takes a missing right for a missing topic or group', async () => {
      const [admin, guest, { id }] = [adminWith(), as({ user: 'guest' }), await kafka.describe('orders')];
      for (const call of [
        () => admin.checkTopic(guest, 'orders'),
        () => admin.createTopic(guest, { name: 'denied', partitions: 1, replicationFactor: 1 }),
        () => admin.deleteTopic(guest, { name: 'orders', id }),
        () => admin.deleteGroup(guest, 'first'),
      ])
        await expect(call()).rejects.toMatchObject({
          reason: 'KafkaRefused',
          message: expect.stringContaining('AUTHORIZATION_FAILED'),
        });
    });
  });
});

describe('a cluster in trouble', () => {
  async function silentServer() {
    const sockets = new Set();
    const server = createServer((socket) => {
      sockets.add(
        socket
          .resume()
          .on('error', () => {})
          .on('close', () => sockets.delete(socket)),
      );
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    return { address: `127.0.0.1:${server.address().port}`, sockets };
  }

  it('is given up at the deadline, and holds up no other', async () => {
    const clock = new ManualClock();
    const [admin, silent] = [adminWith(clock), await silentServer()];
    const stuck = reasonOf(admin.checkTopic(at(silent.address), 'orders'));
    await expect.poll(() => silent.sockets.size).toBe(1);
    await admin.checkTopic(plain, 'orders');
    clock.advance(DEADLINE_MS);
    expect(await stuck).toBe('KafkaUnreachable');
    await expect.poll(() => silent.sockets.size).toBe(0);
  });

  it('is not one that has a silent bootstrap server', async () => {
    const silent = await silentServer();
    await adminWith().initializeOffsets(at(`${silent.address},${broker.servers.plain}`), 'orders', 'second');
    await expect.poll(() => silent.sockets.size).toBe(0);
  });

  it('is named while its broker restarts, and has its topics and offsets afterwards', async () => {
    const admin = adminWith();
    const id = await admin.createTopic(plain, { name: 'lasting', partitions: 1, replicationFactor: 1 });
    await eventually(() => admin.initializeOffsets(plain, 'lasting', 'lasting'));
    await kafka.produce('lasting', 0, 2);
    await broker.restart(() =>
      expect(admin.checkTopic(plain, 'lasting')).rejects.toMatchObject({
        reason: 'KafkaUnreachable',
        message: expect.stringContaining(broker.servers.plain),
      }),
    );
    await eventually(() => admin.initializeOffsets(plain, 'lasting', 'lasting'));
    expect(await kafka.offsets('lasting')).toEqual([0]);
    expect(await admin.deleteTopic(plain, { name: 'lasting', id })).toBe(true);
  });
});
