import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { engineFlags } from './engine.js';

describe('engineFlags', () => {
  it('are all known to this Node', () => {
    expect(engineFlags([])).toHaveLength(5);
    const { status, stderr } = spawnSync(process.execPath, [...engineFlags([]), '--eval=0'], { encoding: 'utf8' });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  });

  it("give way to Node's own arguments", () => {
    const heap = ['--max_semi_space_size=16', '--heap-growing-percent=100'];
    expect(engineFlags([...heap, '--enable-source-maps', '--wasm-tier-up'])).toEqual([
      '--no-allocation-site-pretenuring',
    ]);
    expect(engineFlags([...heap, '--allocation_site_pretenuring', '--no-wasm-dynamic-tiering'])).toEqual([]);
  });
});
