import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { differences } from './api/compare.js';
import { reportExports } from './api/exports.js';
import { reportFlags } from './api/flags.js';

const FILES = {
  'index.d.ts': "export { Door } from './packages/a/index.js';",
  'packages/a/index.d.ts': "export { Door } from './door.js';\n/** @internal */\nexport { Hinge } from './parts.js';",
  'packages/a/door.d.ts': `import type { Hinge, Key } from './parts.js';
/** Shuts ✓ */
export declare class Door {
    #private;
    /** @internal */
    readonly hinge: Hinge;
    /** Opens it. */
    open(key: Key): import('./parts.js').Sound;
}`,
  'packages/a/parts.d.ts': `export interface Key { teeth: number }
export type Sound = 'creak';
export interface Hinge { oiled: boolean }`,
};

function write(files) {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-api-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

function reportWith(from = '', to = '') {
  const dist = write(Object.fromEntries(Object.entries(FILES).map(([name, text]) => [name, text.replace(from, to)])));
  return reportExports({ dist, entries: new Map([['keelson', join(dist, 'index.d.ts')]]), packages: ['a'] });
}

it('reports what is exported and all that it reaches, without comments or hidden members', () => {
  const { reports, problems } = reportWith();
  expect(problems).toEqual([]);
  expect(reports.get('a.md')).toContain('class Door {\n    open(key: Key): Sound;\n}');
  expect(reports.get('a.md')).toContain("interface Key { teeth: number }\n\ntype Sound = 'creak';");
  expect(reports.get('a.md')).not.toContain('Hinge');
});

it.each([
  { title: 'a signature', from: 'key: Key', to: 'key?: Key', want: ['+    open(key?: Key)'] },
  { title: 'a type that is only reached', from: 'teeth', to: 'bits', want: ['-interface Key { teeth'] },
  { title: 'no comment', from: 'Opens it', to: 'Unlocks it', want: [] },
  { title: 'nothing internal', from: 'oiled', to: 'rusty', want: [] },
])('notices a change of $title', ({ from, to, want }) => {
  const found = differences(reportWith().reports, reportWith(from, to).reports);
  expect(found).toEqual(want.map((line) => expect.stringContaining(line)));
});

it.each([
  { from: '/** @internal */\nexport', to: 'export', want: 'Hinge is neither exported by `keelson` nor @internal' },
  { from: "Door } from './packages", to: "Door, Hinge } from './packages", want: 'Hinge is @internal, but' },
])('objects that $want', ({ from, to, want }) => {
  expect(reportWith(from, to).problems).toEqual([expect.stringContaining(want)]);
});

it("notices a subcommand's new flag, and a report that is left over", () => {
  const reports = (flags) => {
    const code = `console.log(process.argv[2] === 'go' ? '${flags}' : 'Usage\\nCommands:\\n  go [options]\\n  help')`;
    return new Map([['tool.md', reportFlags('tool', join(write({ 'tool.mjs': code }), 'tool.mjs'))]]);
  };
  expect(differences(reports('--far'), reports('--far\\n--fast'))).toEqual([expect.stringContaining('\n+--fast\n')]);
  expect(differences(reports('--far'), new Map())).toEqual([expect.stringContaining('\n---far\n')]);
});
