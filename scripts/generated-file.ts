import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { repository } from './workspace.js';

/** Git on Windows checks files out with CRLF. */
export const readText = (path: string): string => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');

/** Writes a file of the repository, or with `check` only compares it. Returns what is wrong. */
export function generateFile(file: string, text: string, check: boolean): string[] {
  const path = join(repository, file);
  if (existsSync(path) && readText(path) === text) return [];
  if (check) return [`${file} is out of date. Run \`npm run generate\`.`];
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return [];
}
