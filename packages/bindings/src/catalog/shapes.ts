import type { Kind } from '@keelson/kube';
import { Subject, type Observable } from 'rxjs';
import type { WorkloadShape } from '../bind/index.js';

export type WorkloadResource = Pick<Kind, 'group' | 'version' | 'plural'>;

/** Knows at run time where some kinds of workload keep the parts of their pods. */
export interface ShapeSource {
  /** Answers from memory, with the same object until it changes. `undefined` leaves a kind its default shape. */
  shapeOf(resource: WorkloadResource): WorkloadShape | undefined;
  /** Emits after an answer has changed. Workloads are then bound again. */
  readonly changes: Observable<unknown>;
  /** Resolves once the answers are complete. Nothing is bound before that. */
  full(): Promise<void>;
}

/** The sources of all binding kinds as one, since a workload has one shape for all its bindings. */
export class Shapes implements ShapeSource {
  readonly #sources = new Set<ShapeSource>();
  readonly #changes = new Subject<unknown>();
  readonly changes: Observable<unknown> = this.#changes.asObservable();

  add(source: ShapeSource): void {
    if (this.#sources.has(source)) return;
    this.#sources.add(source);
    source.changes.subscribe((change) => this.#changes.next(change));
  }

  shapeOf(resource: WorkloadResource): WorkloadShape | undefined {
    for (const source of this.#sources) {
      const shape = source.shapeOf(resource);
      if (shape) return shape;
    }
    return undefined;
  }

  async full(): Promise<void> {
    await Promise.all([...this.#sources].map((source) => source.full()));
  }
}
