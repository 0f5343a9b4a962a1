// Caches every Deployment, says how many there are, and goes on watching.
import { informer, main, program, provide, token } from 'keelson';
import { Deployment } from 'keelson/kinds';

const report = provide(token<() => void>('report'), {
  inject: { deployments: informer(Deployment) },
  create: (given) => (): void => console.log(`${given.deployments.size} deployments`),
  // A cache is full before anything that injects it starts.
  start: (print) => print(),
});

main(program('inventory', [report], { description: 'Counts the Deployments of a cluster.' }));
