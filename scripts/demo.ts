import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { messageOf } from '@keelson/kube';
import { eventually, startControlPlane, type ControlPlane } from '@keelson/testing';
import { freePort } from '../packages/testing/src/process/ports.js';
import { hasExited, Sandbox } from '../packages/testing/src/process/sandbox.js';
import { buildBinary } from './binaries.js';
import { step, tellStory } from './demo-story.js';
import { repository } from './workspace.js';

const examples = join(repository, 'examples/cloudsql');

/** Starts the controller, and returns its address once it is ready. */
async function startBindings(sandbox: Sandbox, plane: ControlPlane, log: string[]): Promise<string> {
  const binary = await buildBinary('keelson-bindings');
  const [port, webhookPort] = [await freePort(), await freePort()];
  const flags = ['--local', `--kubeconfig=${plane.kubeconfig}`, `--port=${port}`, `--webhook-port=${webhookPort}`];
  const child = sandbox.spawn(process.execPath, [binary, ...flags]);
  createInterface({ input: child.stderr }).on('line', (line) => log.push(line));
  const url = `http://127.0.0.1:${port}`;
  await eventually(async () => {
    const response = hasExited(child) ? undefined : await fetch(`${url}/readyz`);
    if (response && !response.ok) throw new Error(`keelson-bindings is not ready: ${await response.text()}`);
  });
  if (hasExited(child)) throw new Error('keelson-bindings ended before it was ready.');
  return url;
}

async function demo(log: string[]): Promise<void> {
  const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
  step('Start etcd and kube-apiserver');
  const plane = await startControlPlane();
  const sandbox = await Sandbox.open();
  try {
    console.log(`Listening on ${plane.server}`);
    step('Start keelson-bindings --local');
    const url = await startBindings(sandbox, plane, log);
    console.log(`Ready on ${url}`);
    await tellStory(plane, examples);
    if (!keep) return step('Done. To look around yourself: npm run demo -- --keep');

    const interrupted = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
    step('Still running. In another terminal:');
    console.log(`export KUBECONFIG=${plane.kubeconfig}\n${plane.kubectlPath} apply -f ${examples}`);
    console.log(`\nSee what runs, and why, at ${url}/debug/\n\nCtrl-C stops it.`);
    await Promise.race([interrupted, plane.crashed.then((error) => Promise.reject(error))]);
  } finally {
    await sandbox.close();
    await plane.stop();
  }
}

const log: string[] = [];
await demo(log).catch((error: unknown) => {
  console.error(`\nThe demo failed: ${messageOf(error)}`);
  if (log.length > 0) console.error(`\nThe log of keelson-bindings ends:\n${log.slice(-20).join('\n')}`);
  process.exitCode = 1;
});
