import { client, currentRun, informer, settings, sharedToken, type Token } from '@keelson/injection';
import { resourceName, type Kind, type KubeObject } from '@keelson/kube';
import { lister } from '@keelson/tracker';
import { ActiveRun } from '../controller/run.js';
import { ofThisProgram } from '../program-label.js';
import { Brood, OwnedChildren, ownerIndex, type Children } from './children.js';

/** Makes and repairs the objects of a kind that the reconciled object owns. Only those are watched. */
export function children<T extends KubeObject>(kind: Kind<T>): Token<Children<T>>;
export function children(kind: Kind): Token<Children<KubeObject>> {
  const name = `children(${resourceName(kind)})`;
  const brood = sharedToken('', `${name} ${kind.version}`, {
    inject: { cache: informer(kind, { selector: ofThisProgram }) },
    create: ({ cache }) => new Brood(cache),
  });
  return sharedToken(name, kind.version, {
    scope: 'run',
    inject: {
      brood,
      settings,
      run: currentRun,
      lister: lister(kind, { selector: ofThisProgram, indexes: { owner: ownerIndex } }),
      client: client(kind, { verbs: ['get', 'apply', 'delete'] }),
    },
    create: ({ run, settings: { program }, ...given }) => {
      const owner = run instanceof ActiveRun ? run.object : undefined;
      return new OwnedChildren({ ...given, kind, owner, program, controller: run.dependant.name });
    },
  });
}
