import { provide, settings, token, type Part, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import { flag } from '@keelson/runtime';
import { bindingController } from './binding.js';
import { protectionController } from './protection.js';
import { providerController } from './provider.js';
import { credentialsBindings, secretBindings, targetKinds } from './binding-types.js';

function count(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new KeelsonError('Give a whole number, or 0 to turn the controller off.');
}

/** Without the flag there is no value, and a controller then has as many workers as `--workers` says. */
const workers = (name: string, what: string): Token<number | undefined> =>
  flag(`--${name}-workers <count>`, `how many ${what} at once; 0 for none (default: --workers)`, count);

const protectionWorkers = workers('protection', 'Secrets, and objects of each other referenced kind, to mark');

const wholeGarden = provide(token<void>('the whole garden'), {
  inject: { settings },
  create: (given) => {
    if (!given.settings.namespaces) return;
    throw new KeelsonError('A binding in any namespace may need a Secret, so all must be watched. Remove --namespace.');
  },
});

/** The controllers of `keelson-gardener`. */
export const bindingControllers: Part = [
  wholeGarden,
  bindingController(secretBindings, workers('secretbinding', 'SecretBindings to reconcile')),
  bindingController(credentialsBindings, workers('credentialsbinding', 'CredentialsBindings to reconcile')),
  providerController(workers('provider-type', 'SecretBindings to give provider types')),
  targetKinds.map((kind) => protectionController(kind, protectionWorkers)),
];
