export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  readonly labels: Labels;
  readonly value: number;
  /** If it is not the family's own. */
  readonly metricName?: string;
}

/**
 * A metric in the shape that prom-client's registry reads. Ours are made of plain numbers, so that counting needs no
 * library loaded, and no labels hashed for each sample.
 */
export interface Family {
  readonly name: string;
  get(): { readonly name: string; readonly help: string; readonly type: string; readonly values: Sample[] };
}

function family(type: string, name: string, help: string, read: () => Sample[]): Family {
  return { name, get: () => ({ name, help, type, values: read() }) };
}

export const gauge = (name: string, help: string, read: () => Sample[]): Family => family('gauge', name, help, read);

export const counter = (name: string, help: string, read: () => Sample[]): Family =>
  family('counter', name, help, read);

export const histogram = (name: string, help: string, read: () => [Labels, Distribution][]): Family =>
  family('histogram', name, help, () => read().flatMap(([labels, each]) => each.samples(name, labels)));

/** The samples of a metric without labels. */
export const single = (value: number | undefined): Sample[] => (value === undefined ? [] : [{ labels: {}, value }]);

export function obtain<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** As Go prints it: `le` is text, and a sum over Go's series and ours needs the same text. */
const formatBound = (bound: number): string =>
  bound < 1e-4 ? bound.toExponential().replace(/e-(\d)$/, 'e-0$1') : String(bound);

/** One series of a histogram of durations. */
export class Distribution {
  readonly #bounds: readonly number[];
  readonly #counts: number[];
  #sum = 0;

  /** The bounds are in seconds, and ascend. */
  constructor(bounds: readonly number[]) {
    this.#bounds = bounds;
    this.#counts = Array.from({ length: bounds.length + 1 }, () => 0);
  }

  observeMs(ms: number): void {
    const seconds = ms / 1000;
    let index = 0;
    while (seconds > (this.#bounds[index] ?? Infinity)) index++;
    this.#counts[index] = (this.#counts[index] ?? 0) + 1;
    this.#sum += seconds;
  }

  samples(name: string, labels: Labels): Sample[] {
    let total = 0;
    const buckets = [...this.#bounds.map(formatBound), '+Inf'].map((le, index) => {
      total += this.#counts[index] ?? 0;
      return { metricName: `${name}_bucket`, labels: { ...labels, le }, value: total };
    });
    return [
      ...buckets,
      { metricName: `${name}_sum`, labels, value: this.#sum },
      { metricName: `${name}_count`, labels, value: total },
    ];
  }
}
