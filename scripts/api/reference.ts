import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { repository } from '../workspace.js';

export const filesIn = (folder: string): Map<string, string> =>
  new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));

function typedoc(config: string, ...args: string[]): string[] {
  const cwd = join(repository, 'scripts/reference');
  const { status, stdout, stderr } = spawnSync('npm', ['exec', '--no', '--', 'typedoc', '--options', config, ...args], {
    cwd,
    encoding: 'utf8',
  });
  return status === 0 ? [] : [`${stdout}${stderr}`];
}

/** The pages that TypeDoc makes of the built declarations, and its complaints, such as an export without a doc comment. */
export function apiReference(): { pages: Map<string, string>; problems: string[] } {
  const out = mkdtempSync(join(tmpdir(), 'keelson-reference-'));
  try {
    const problems = [...typedoc('exports.jsonc', '--emit', 'none'), ...typedoc('pages.jsonc', '--out', out)];
    return { pages: filesIn(out), problems };
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}
