// Runs the tests that need the real Kafka client, on Node 24. Arguments go to vitest.
import { spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { findKcat, findNode24 } from './tools.js';
import { repository } from './workspace.js';

const node = findNode24();
// Fetched here, so that no two test files install it at once.
findKcat();
const args = ['node_modules/vitest/vitest.mjs', 'run', '--config=test/kafka/mock/vitest.config.ts'];
const { status } = spawnSync(node, [...args, ...process.argv.slice(2)], {
  cwd: repository,
  env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env['PATH']}` },
  stdio: 'inherit',
});
process.exitCode = status ?? 1;
