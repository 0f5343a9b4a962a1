import { KeelsonError } from './errors.js';

const SYNTAX = /^([+-]?)(?=\.?\d)(\d{0,64})(?:\.(\d{0,64}))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$/;
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const NANOS = 1_000_000_000n;

type Notation = 'decimal' | 'binary' | 'exponent';
type QuantityLike = Quantity | string | number;

/** Rounds away from zero, as Kubernetes does. */
function divide(amount: bigint, by: bigint): bigint {
  return amount < 0n ? -divide(-amount, by) : (amount + by - 1n) / by;
}

/** Divides by `base` while that leaves a whole number, and says how often it did. */
function reduce(amount: bigint, base: bigint, limit: number): [amount: bigint, steps: number] {
  let [left, steps] = [amount, 0];
  for (; steps < limit && left % base === 0n; steps++) left /= base;
  return [left, steps];
}

/**
 * An amount as Kubernetes writes it, such as `500m` or `1.5Gi`. It is exact to nine decimal places.
 *
 * @example Quantity.parse('2Gi').times(0.75).toString() // '1536Mi'
 */
export class Quantity {
  readonly #nanos: bigint;
  readonly #notation: Notation;

  private constructor(nanos: bigint, notation: Notation) {
    this.#nanos = nanos;
    this.#notation = notation;
  }

  /** Reads a quantity such as `1.5Gi` or `500m`, or a number. Throws if it is not valid. */
  static parse(text: QuantityLike): Quantity {
    const quantity = Quantity.tryParse(text);
    if (quantity) return quantity;
    throw new KeelsonError(`"${String(text).slice(0, 64)}" is not a quantity. Write one such as 500m, 2 or 1.5Gi.`);
  }

  /** Returns `undefined` for what is not a quantity. */
  static tryParse(text: QuantityLike): Quantity | undefined {
    if (text instanceof Quantity) return text;
    const match = SYNTAX.exec(String(text));
    if (!match) return undefined;
    const [, sign, whole, fraction = '', binary, decimal = '', exponent] = match;
    const digits =
      BigInt(`${sign}0${whole}${fraction}`) * 1024n ** BigInt(binary ? BINARY_SUFFIXES.indexOf(`${binary}i`) : 0);
    const power = 3 * DECIMAL_SUFFIXES.indexOf(decimal) + Number(exponent ?? 0) - fraction.length;
    const scale = 10n ** BigInt(Math.abs(power));
    const notation = binary ? 'binary' : exponent ? 'exponent' : 'decimal';
    return new Quantity(power >= 0 ? digits * scale : divide(digits, scale), notation);
  }

  /** In thousandths, rounded up, which is how the API server stores requests and limits. */
  get millis(): bigint {
    return divide(this.#nanos, 1_000_000n);
  }

  /** Below zero if this is the smaller one, and zero if they are equal. */
  compare(other: QuantityLike): number {
    return Math.sign(Number(this.#nanos - Quantity.parse(other).#nanos));
  }

  /** The sum of the two. */
  plus(other: QuantityLike): Quantity {
    const added = Quantity.parse(other);
    return new Quantity(this.#nanos + added.#nanos, this.#nanos === 0n ? added.#notation : this.#notation);
  }

  /** This quantity multiplied by a number. */
  times(factor: number): Quantity {
    return new Quantity(divide(this.#nanos * Quantity.parse(factor).#nanos, NANOS), this.#notation);
  }

  /** In cores, bytes or whatever it counts. */
  toNumber(): number {
    return Number(`${this.#nanos}e-9`);
  }

  /** The canonical form, in which the API server stores it: `1.5Gi` is `1536Mi`. */
  toString(): string {
    const nanos = this.#nanos;
    if (nanos === 0n) return '0';
    if (this.#notation === 'binary' && nanos % NANOS === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * NANOS) {
      const [amount, steps] = reduce(nanos / NANOS, 1024n, BINARY_SUFFIXES.length - 1);
      return `${amount}${BINARY_SUFFIXES[steps]}`;
    }
    const hasSuffix = this.#notation !== 'exponent';
    const [amount, steps] = reduce(nanos, 1000n, hasSuffix ? DECIMAL_SUFFIXES.length - 1 : Infinity);
    const exponent = 3 * steps - 9;
    return `${amount}${hasSuffix || exponent === 0 ? DECIMAL_SUFFIXES[steps] : `e${exponent}`}`;
  }

  /** The same text as `toString` gives. */
  toJSON(): string {
    return this.toString();
  }
}
