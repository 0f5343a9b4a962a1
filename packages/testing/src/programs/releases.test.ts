import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, utimes, writeFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { expect, it } from 'vitest';
import { findPrograms } from './find.js';
import { machine } from './fixtures/machine.js';
import { progressBar } from './progress.js';

it('downloads the newest patch release once, however many ask, and shows progress', async () => {
  const { host, publish, requests, printed, cache } = await machine();
  for (const version of ['1.34.9', '1.34.11-rc.0', '1.35.0']) await publish(version);
  const { archive } = await publish('1.34.10');

  const [programs] = await Promise.all([findPrograms({}, host), findPrograms({}, host)]);
  await findPrograms({}, host);

  expect(execFileSync(programs['kube-apiserver'], { encoding: 'utf8' })).toContain('v1.34.10');
  expect(requests.filter((path) => path.startsWith('/files/'))).toEqual([archive]);
  expect(printed.at(-1)).toMatch(/^envtest-v1\.34\.10.*\[#+\] 100%/);
  expect(existsSync(`${cache()}.lock`)).toBe(false);
});

it('adds kube-controller-manager when it is first needed, with its checksum', async () => {
  const { host, publish, routes, requests, cache, cached } = await machine();
  const { archive, manager } = await publish('1.34.1');
  await findPrograms({}, host);

  routes[manager] = 'damaged';
  await expect(findPrograms({ controllerManager: true }, host)).rejects.toThrow('sha256 checksum');
  expect(await cached()).toEqual(['etcd', 'kube-apiserver', 'kubectl']);

  routes[manager] = 'manager';
  await findPrograms({ controllerManager: true }, host);
  expect(await readFile(`${cache()}/kube-controller-manager`, 'utf8')).toBe('manager');
  expect(requests.filter((path) => path === archive)).toHaveLength(1);
});

const cutOff = (response: ServerResponse) =>
  response.writeHead(200, { 'content-length': 1000 }).write('start', () => response.destroy());

it.each([
  { title: 'a wrong checksum', archive: 'damaged', reason: 'sha512 checksum is' },
  { title: 'a missing archive', archive: '', reason: 'answered 404' },
  { title: 'a connection that breaks', archive: cutOff, reason: 'tar.gz failed: other side closed' },
  { title: 'a login page for an index', index: '<html>Sign in</html>', reason: 'not an index' },
  { title: 'an index that is not YAML', index: 'a: b: [', reason: 'not an index' },
  { title: 'an unknown version', index: 'releases: { v1.20.0: {} }', reason: 'lists no 1.34 release' },
])('explains $title, keeps nothing, and works the next time', async ({ archive, index, reason }) => {
  const { host, publish, routes, cached } = await machine();
  const published = await publish('1.34.1');
  routes[index ? '/index' : published.archive] = index ?? archive;
  await expect(findPrograms({}, host)).rejects.toThrow(new RegExp(`${reason}.*set KUBEBUILDER_ASSETS`, 's'));
  expect(await cached()).toEqual([]);

  await publish('1.34.1');
  await findPrograms({}, host);
  expect(await cached()).toHaveLength(3);
});

it('names a program that the archive lacks', async () => {
  const { host, publish } = await machine();
  await publish('1.34.1', ['kube-apiserver', 'kubectl']);
  await expect(findPrograms({}, host)).rejects.toThrow('has no etcd');
});

it('takes over from a download that was killed', async () => {
  const { host, publish, cache, cached } = await machine();
  await publish('1.34.1');
  await mkdir(cache(), { recursive: true });
  await writeFile(`${cache()}.lock`, '');
  await utimes(`${cache()}.lock`, 0, 0);
  await findPrograms({}, host);
  expect(await cached()).toHaveLength(3);
});

it.each([
  { isTTY: true, writes: 101, last: '\n' },
  { isTTY: false, writes: 5, last: 'file [####################] 100% 100.0 MiB\n' },
])('draws progress in $writes writes when isTTY is $isTTY', ({ isTTY, writes, last }) => {
  const written: string[] = [];
  const bar = progressBar('file', 100 * 2 ** 20, { isTTY, write: (text) => written.push(text) });
  for (let chunk = 0; chunk < 400; chunk++) bar.advance(2 ** 18);
  expect(written).toHaveLength(writes);
  bar.end();
  expect(written.at(-1)).toBe(last);
});
