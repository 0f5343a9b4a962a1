import { KeelsonError } from '@keelson/kube';
import { Command } from 'commander';
import { buildCommand } from './build/command.js';
import { checkCommand } from './check/command.js';
import { clusterCommand } from './cluster/command.js';
import { devCommand } from './dev/command.js';
import { docsCommand } from './docs/command.js';
import { explainCommand } from './explain/command.js';
import { genCommand } from './gen/command.js';
import { initCommand } from './init/command.js';
import { manifestsCommand } from './manifests/command.js';
import { renderCommand } from './render/command.js';

/** The `keelson` package that the command belongs to. */
interface Installation {
  readonly packageJson: {
    readonly description: string;
    readonly version: string;
    readonly devDependencies: Readonly<Record<'@types/node' | 'typescript' | 'vitest', string>>;
  };
  /** The folder of its binaries. */
  readonly binaries: string;
  /** Finds its own folder. Only `init` asks, since an image holds the binaries without their package. */
  readonly home: () => string;
}

/** Runs the `keelson` command with the arguments of this process, and sets its exit code. */
export async function runKeelson({ packageJson, binaries, home }: Installation): Promise<void> {
  const { '@types/node': nodeTypes, typescript, vitest } = packageJson.devDependencies;
  const keelson = new Command('keelson')
    .description(packageJson.description)
    .version(packageJson.version)
    .addCommand(initCommand({ home, devDependencies: { '@types/node': nodeTypes, typescript, vitest } }))
    .addCommand(devCommand())
    .addCommand(genCommand())
    .addCommand(checkCommand())
    .addCommand(buildCommand())
    .addCommand(manifestsCommand({ binaries }))
    .addCommand(docsCommand({ binaries }))
    .addCommand(renderCommand())
    .addCommand(explainCommand())
    .addCommand(clusterCommand());
  try {
    await keelson.parseAsync();
  } catch (error) {
    if (!(error instanceof KeelsonError)) throw error;
    process.stderr.write(`error: ${error.message}\n`);
    process.exitCode = 1;
  }
}
