import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { repository } from './support/index.js';

it('the demo tells its story, stays up with --keep, and leaves nothing behind', async () => {
  const args = ['--import=tsx', '--conditions=keelson-source', 'scripts/demo.ts', '--keep'];
  const demo = spawn(process.execPath, args, { cwd: repository });
  onTestFinished(() => void demo.kill('SIGKILL'));
  let output = '';
  for (const stream of [demo.stdout, demo.stderr]) stream.on('data', (chunk) => (output += chunk));
  const exited = once(demo, 'exit');
  await expect.poll(() => output, { timeout: 100_000 }).toMatch(/Ctrl-C stops it|The demo failed/);

  expect(output).toMatch(/orders-db +True/);
  expect(output).toMatch(/^\+ .*name: cloudsql-proxy$/m);
  expect(output).toContain('reports: generation 1, sidecars: cloudsql-proxy');
  expect(output).toContain('The pod template equals the original.');
  const kubeconfig = /export KUBECONFIG=(.*)/.exec(output)![1];
  const [server, controller] = [/Listening on (.*)/, /Ready on (.*)/].map((line) => line.exec(output)![1]);
  expect([existsSync(kubeconfig), (await fetch(`${controller}/readyz`)).status]).toEqual([true, 200]);
  const page = await fetch(/and why, at (.*)/.exec(output)![1]);
  const script = /<script .*src="(.*?)"/.exec(await page.text())![1];
  expect([page.status, (await fetch(new URL(script, page.url))).status]).toEqual([200, 200]);
  expect(await (await fetch(new URL('api/overview', page.url))).json()).toMatchObject({ program: 'keelson-bindings' });

  demo.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
  expect(existsSync(kubeconfig)).toBe(false);
  for (const url of [server, controller]) {
    await expect(fetch(url)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
  }
});
