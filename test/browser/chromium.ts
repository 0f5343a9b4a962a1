import { basename, delimiter, dirname } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { chromium, type Browser } from 'playwright-core';
import { executablesIn } from '../../packages/testing/src/programs/host.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** Chromium calls home unless it is told not to. */
const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function findChromium({ CHROMIUM, PATH = '' }: NodeJS.ProcessEnv): string {
  const [found] = CHROMIUM
    ? executablesIn([dirname(CHROMIUM)], basename(CHROMIUM))
    : NAMES.flatMap((name) => executablesIn(PATH.split(delimiter), name));
  if (found) return found;
  throw new KeelsonError(
    CHROMIUM
      ? `CHROMIUM is ${CHROMIUM}, which is not an executable file. Correct it, or unset it to search PATH.`
      : 'This needs Chromium. Put it on PATH (on Debian: apt-get install chromium), or set CHROMIUM to its file.',
  );
}

export function launchChromium(...flags: string[]): Promise<Browser> {
  return chromium.launch({ executablePath: findChromium(process.env), args: [...OFFLINE, ...flags] });
}
