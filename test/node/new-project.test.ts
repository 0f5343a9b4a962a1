// A project from `keelson init`, taken through its own README.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigMap } from '@keelson/kube/kinds';
import { buildImage } from '@keelson/testing';
import { expect, it } from 'vitest';
import { npmInstall, run } from '../../scripts/install/shell.js';
import { findNode24 } from '../../scripts/tools.js';
import { repository } from '../support/index.js';
import { useNode } from './support/use-node.js';

const admin = useNode();

it('builds its image, installs, and makes a Greeting Ready', async () => {
  const project = join(admin.node.folder, 'greeter');
  run(repository, 'npm', 'run', 'build');
  run(repository, 'node', 'dist/bin/keelson.js', 'init', project);
  npmInstall(project);
  const [, deploying] = /## Deploying\n.*?```sh\n(.*?)```/s.exec(readFileSync(join(project, 'README.md'), 'utf8'));
  const [naming, docker, ...steps] = deploying.split('\n');

  // There is no container engine and no registry here, so these two lines stand for that one.
  expect(docker).toBe('docker build -t "$IMAGE" . && docker push "$IMAGE"');
  const image = { context: project, name: naming.replace('IMAGE=', ''), out: `${project}.tar`, node: findNode24() };
  await admin.node.loadImage(await buildImage(image));
  const said = await admin.shell([naming, ...steps].join('\n'), project);

  expect(said).toContain('greeting.example.com/world condition met');
  const published = await admin.cluster.client(ConfigMap).get({ namespace: 'default', name: 'world-greeting' });
  expect(published.data).toEqual({ message: 'Hello, World!' });
});
