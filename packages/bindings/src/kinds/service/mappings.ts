import { informer, logger, OwnKind, token, type Logger, type SharedInformer, type Token } from '@keelson/injection';
import { resourceName, type Frozen } from '@keelson/kube';
import { firstValueFrom, skipWhile, Subject } from 'rxjs';
import type { WorkloadShape } from '../../bind/index.js';
import type { ShapeSource, WorkloadResource } from '../../catalog/shapes.js';
import { ClusterWorkloadResourceMapping } from '../../generated/cluster-workload-resource-mapping.js';
import { mappingProblems, saySame, shapeFrom } from './mapping.js';

type Mapping = ClusterWorkloadResourceMapping;

/** The cluster's mappings, each read once. */
class Mappings implements ShapeSource {
  readonly changes = new Subject<void>();
  readonly #shapes = new Map<string, ReadonlyMap<string, WorkloadShape | undefined>>();
  readonly #informer: SharedInformer<Mapping>;
  readonly #log: Logger;

  constructor(source: SharedInformer<Mapping>, log: Logger) {
    this.#informer = source;
    this.#log = log;
    source.changes.subscribe(({ object, old }) => {
      if (object && old && saySame(object, old)) return;
      this.#shapes.delete((object ?? old).metadata.name);
      if (object) this.#add(object);
      this.changes.next();
    });
  }

  shapeOf(resource: WorkloadResource): WorkloadShape | undefined {
    const versions = this.#shapes.get(resourceName(resource));
    return versions?.get(resource.version) ?? versions?.get('*');
  }

  async full(): Promise<void> {
    await firstValueFrom(this.#informer.statuses.pipe(skipWhile(({ phase }) => phase === 'syncing')));
  }

  #add(mapping: Frozen<Mapping>): void {
    const { name } = mapping.metadata;
    const problems = mappingProblems(mapping).map(({ path, message }) => `${path}: ${message}`);
    if (problems.length > 0) {
      return this.#log.warn(`Ignoring ClusterWorkloadResourceMapping ${name} until it is corrected`, { problems });
    }
    const versions = (mapping.spec?.versions ?? []).map(({ version }) => version);
    this.#shapes.set(name, new Map(versions.map((version) => [version, shapeFrom(mapping, version)])));
  }
}

export const mappings: Token<ShapeSource> = token('workload resource mappings', {
  inject: { informer: informer(ClusterWorkloadResourceMapping, { optional: true }), logger },
  create: (given) => new Mappings(given.informer, given.logger),
  declares: [new OwnKind(ClusterWorkloadResourceMapping)],
});
