const syntax = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$/;

/** A Kubernetes quantity in thousandths, rounded up as the API server rounds resources. Undefined if it is none. */
export function millisOf(quantity: string | number): bigint | undefined {
  const match = syntax.exec(String(quantity));
  if (!match) return undefined;
  const [, sign, whole, fraction = '', binary, decimal, exponent = 0] = match;
  const digits = BigInt(`${whole}${fraction}`) * 1024n ** BigInt(binary ? 'KMGTPE'.indexOf(binary) + 1 : 0);
  const power = (decimal ? 3 * 'num kMGTPE'.indexOf(decimal) - 9 : Number(exponent)) + 3 - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const millis = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === '-' ? -millis : millis;
}
