import { buildCommand, genCommand, manifestsCommand } from '@keelson/codegen';
import { KeelsonError } from '@keelson/kube';
import { clusterCommand } from '@keelson/testing';
import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };

const keelson = new Command('keelson').description(manifest.description).version(manifest.version);
const manifests = manifestsCommand({ binaries: import.meta.dirname });
for (const command of [genCommand(), buildCommand(), manifests, clusterCommand()]) keelson.addCommand(command);

try {
  await keelson.parseAsync();
} catch (error) {
  if (!(error instanceof KeelsonError)) throw error;
  process.stderr.write(`error: ${error.message}\n`);
  process.exitCode = 1;
}
