import { isRecord, type Frozen } from '@keelson/kube';
import type { Configuration } from './entries.js';
import type { Notices } from './scope.js';

/** The version of the format is part of the name, so a later one can stand beside this. */
export const NOTICES = 'keelson.dev/narrowing.v1';

/** By entry. What cannot be read counts as no notice, which only delays a removal. */
export function readNotices(configuration: Frozen<Configuration> | undefined): Record<string, Notices> {
  try {
    const parsed: unknown = JSON.parse(configuration?.metadata.annotations?.[NOTICES] ?? '{}');
    const entries = Object.entries(isRecord(parsed) ? parsed : {});
    return Object.fromEntries(entries.filter((entry): entry is [string, Notices] => isRecord(entry[1])));
  } catch {
    return {};
  }
}

export function writeNotices(notices: Readonly<Record<string, Notices>>): string | undefined {
  const posted = Object.entries(notices).filter(([, items]) => Object.keys(items).length > 0);
  return posted.length > 0 ? JSON.stringify(Object.fromEntries(posted)) : undefined;
}
