// Preloaded into a Node contender. On SIGUSR2 it prints what survives a full collection, buffers included.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

process.on('SIGUSR2', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  console.log(`retained ${heapUsed + external} bytes`);
});
