import { createPatch } from 'diff';

/** A diff for each report that is missing, left over or not as the code makes it. */
export function differences(committed: ReadonlyMap<string, string>, current: ReadonlyMap<string, string>): string[] {
  return [...new Set([...committed.keys(), ...current.keys()])].flatMap((name) => {
    const [old = '', text = ''] = [committed.get(name), current.get(name)];
    return old === text ? [] : [createPatch(`api/${name}`, old, text, 'committed', 'the code')];
  });
}
