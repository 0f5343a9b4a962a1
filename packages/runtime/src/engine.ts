import { setFlagsFromString } from 'node:v8';

const DEFAULTS = [
  // During the first burst of work V8 would conclude that some code makes long-lived objects, and from then on put them
  // straight into the old generation. There they keep whole requests alive, which makes every young collection slow.
  ['--no-allocation-site-pretenuring'],
  // Optimizing undici's HTTP parser, one huge function in WebAssembly, costs more than it saves.
  ['--no-wasm-dynamic-tiering', '--no-wasm-tier-up'],
  // V8 would let the old generation reach up to four times what is alive before it collects again.
  ['--heap-growing-percent=30'],
];

/** The young generation's limit can only be set at launch, as the manifests do. Without one it would grow to 128 MiB. */
const KEEP_YOUNG_GENERATION = '--semi-space-growth-factor=1';

const nameOf = (flag: string): string => flag.replaceAll('_', '-').replace(/^--(no-?)?|=.*/g, '');

/** The V8 flags that suit a controller, except those that Node's own arguments set. */
export function engineFlags(nodeArguments: readonly string[]): string[] {
  const chosen = new Set(nodeArguments.map(nameOf));
  const wanted = DEFAULTS.filter((flags) => !flags.some((flag) => chosen.has(nameOf(flag)))).flat();
  return [...chosen].some((name) => name.includes('semi-space')) ? wanted : [...wanted, KEEP_YOUNG_GENERATION];
}

/** It changes the whole process, so only `main` calls it. */
export function tuneEngine(): void {
  const options = process.env['NODE_OPTIONS']?.split(' ') ?? [];
  for (const flag of engineFlags([...process.execArgv, ...options])) setFlagsFromString(flag);
}
