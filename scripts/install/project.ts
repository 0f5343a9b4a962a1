import { match, ok } from 'node:assert';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { checkGreeter, type Stage } from './library.js';
import { npmInstall, proved, run } from './shell.js';

export function checkProject(project: string): void {
  npmInstall(project);
  match(run(project, 'npm', 'test'), /Tests +5 passed/);
  match(run(project, 'npm', 'run', 'check', '--', '--seeds=60'), /passed: 60 seeds/);
  run(project, 'npm', 'run', 'manifests', '--', '--image', 'greeter:1');
  match(readFileSync(join(project, 'config/program.yaml'), 'utf8'), /image: greeter:1/);
  proved(`npm install, npm test, npm run check and npm run manifests pass in ${basename(project)}`);
}

/** Does what the Dockerfile's first stage says in `folder`, without a container engine, and runs the result alone. */
export async function checkDockerfile(project: string, folder: string, stage: Stage): Promise<void> {
  const read = (file: string): string => readFileSync(join(project, file), 'utf8');
  const ignored = read('.dockerignore').trim().split('\n');
  const filter = (path: string): boolean => !ignored.some((name) => path === join(project, name));
  const [, build = '', image = ''] = read('Dockerfile').split(/^FROM .*$/m);
  const work = join(folder, 'src');
  for (const [, instruction, rest = ''] of build.matchAll(/^(COPY|RUN) (.*)$/gm)) {
    if (instruction === 'RUN') {
      run(work, 'sh', '-c', rest);
      continue;
    }
    const sources = rest.split(' ');
    const target = sources.pop() ?? '';
    for (const source of sources) {
      cpSync(join(project, source), join(work, target, target.endsWith('/') ? source : ''), {
        recursive: true,
        filter,
      });
    }
  }
  const [, from, to] = /^COPY --from=build (\S+) (\S+)$/m.exec(image) ?? [];
  const [, entry] = /^ENTRYPOINT \["node", "(.+)"]$/m.exec(image) ?? [];
  ok(from && to && entry, 'The last stage of the Dockerfile copies a folder, and runs a file with Node.');
  cpSync(join(folder, from), join(folder, to), { recursive: true });
  rmSync(work, { recursive: true });
  await checkGreeter(folder, join(folder, entry), project, 'Hello, World!', stage);
  proved("the Dockerfile's commands give a controller that runs without node_modules");
}
