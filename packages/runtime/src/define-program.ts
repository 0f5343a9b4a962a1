import type { Part } from '@keelson/injection';
import { stringifyJson } from '@keelson/kube';
import { outlineOf, type Outline } from './outline.js';
import type { Program, ProgramOptions } from './program.js';

// A tool has another copy of this library than the program that it loads, and tokens mean nothing across copies. So
// the two meet at these symbols, and the program outlines itself.
const OUTLINE = Symbol.for('keelson.outline');
const INSPECTOR = Symbol.for('keelson.inspector');

type Inspector = (app: Program, args: readonly string[]) => void;

/**
 * Describes a program. Nothing is made or started until it is given to `main` or `start`.
 *
 * @example
 * ```ts
 * export default program('site-controller', [sites], { version: '1.0.0' });
 * ```
 */
export function program(name: string, parts: Part, { version, description }: ProgramOptions = {}): Program {
  return Object.freeze({
    name,
    parts,
    version,
    description,
    [OUTLINE](this: Program, args: readonly string[]): Outline {
      const outline = outlineOf(this, args);
      return { ...outline, crdsJson: stringifyJson(outline.crds) };
    },
  });
}

/** Set when a tool has loaded the entry file to read its program, which must then not run. */
export const inspector = (): Inspector | undefined => (globalThis as { [INSPECTOR]?: Inspector })[INSPECTOR];
