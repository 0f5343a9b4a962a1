import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runBinary, scratchFolder, startController } from './index.js';

const SERVER = `
import { createServer } from 'node:http';
const port = Number(process.argv.find((arg) => arg.startsWith('--port='))!.slice(7));
createServer((_, response) => response.end()).listen(port, '127.0.0.1');
console.error(JSON.stringify({ level: 'info', message: 'Up' }));
process.on('SIGTERM', () => process.exit(3));`;
const entry = async (source: string) => join(await scratchFolder({ 'main.ts': source }), 'main.ts');

it('starts a controller, reads its log and stops it', async () => {
  const running = await startController(await entry(SERVER), { kubeconfig: 'unused' });
  expect(await running.stop()).toBe(3);
  expect(running.logs).toEqual([{ level: 'info', message: 'Up' }]);
});

it('shows the output of a controller that dies before it is ready', async () => {
  const start = startController(await entry('console.error("no luck"); process.exit(2)'), { kubeconfig: 'unused' });
  await expect(start).rejects.toThrow(/code 2.*no luck/s);
});

it('passes input, and hides the cluster of whoever runs the tests', async () => {
  const source = 'console.error(process.env.KUBECONFIG); process.stdin.pipe(process.stdout)';
  const result = await runBinary(await entry(source), { input: 'hello' });
  expect(result).toEqual({ code: 0, stdout: 'hello', stderr: '/nonexistent/kubeconfig\n' });
});

describe('a process that its test forgets', () => {
  it('is killed when the test ends', async ({ onTestFinished }) => {
    // These hooks run last to first.
    onTestFinished(async () => expect(await running.exited).toBe(137));
    const running = await startController(await entry(SERVER), { kubeconfig: 'unused' });
  });
});
