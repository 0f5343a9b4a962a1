import type { Host } from './host.js';

export interface ProgressBar {
  advance(bytes: number): void;
  end(): void;
}

const WIDTH = 20;
const MIB = 2 ** 20;

/** Redraws one line on a terminal, and prints a line for each quarter elsewhere. A `total` of 0 means unknown. */
export function progressBar(label: string, total: number, output: Host['progress']): ProgressBar {
  let done = 0;
  let drawnStep = -1;
  return {
    advance(bytes) {
      done += bytes;
      const share = total > 0 ? Math.min(1, done / total) : undefined;
      const step = Math.floor((share ?? done / (100 * MIB)) * (output.isTTY ? 100 : 4));
      if (step === drawnStep) return;
      drawnStep = step;
      const bar =
        share === undefined ? '' : `[${'#'.repeat(share * WIDTH).padEnd(WIDTH, '.')}] ${Math.floor(share * 100)}% `;
      const line = `${label} ${bar}${(done / MIB).toFixed(1)} MiB`;
      output.write(output.isTTY ? `\r${line}` : `${line}\n`);
    },
    end() {
      if (output.isTTY && drawnStep >= 0) output.write('\n');
    },
  };
}
