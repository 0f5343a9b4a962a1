import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { KeelsonError, parseJson } from '@keelson/kube';
import type { Outline } from '@keelson/runtime';
import { bundle } from '../build/bundle.js';

/** Takes the program that the file hands to `main`, or else its default export. The symbols are the runtime's. */
const INSPECTOR = `
import { pathToFileURL } from 'node:url';
const outline = Symbol.for('keelson.outline');
let answered = false;
function answer(make) {
  if (answered) return;
  answered = true;
  let message;
  try {
    message = make();
  } catch (error) {
    message = String(error?.code).startsWith('commander.') ? { badFlags: true } : { error: String(error?.message ?? error) };
  }
  process.send(message, () => process.exit());
}
const inspect = (app, args) => answer(() => (app?.[outline] ? { outline: app[outline](args) } : {}));
globalThis[Symbol.for('keelson.inspector')] = inspect;
try {
  const { default: exported } = await import(pathToFileURL(process.argv[1]));
  if (exported) inspect(exported[outline] ? exported : exported.default, process.argv.slice(2));
} catch (error) {
  answer(() => { throw error; });
}`;

interface InspectorReply {
  readonly outline?: Outline;
  readonly error?: string;
  readonly badFlags?: true;
}

const TIMEOUT_MS = 60_000;

/** In a process of its own, so that what the file prints or leaves open stays there, and no cluster is in its reach. */
async function inspect(file: string, args: readonly string[]): Promise<InspectorReply & { printed: string }> {
  const env = { ...process.env, KUBECONFIG: devNull, KUBERNETES_SERVICE_HOST: undefined, SYSTEM_NAMESPACE: undefined };
  const child = spawn(process.execPath, ['--input-type=module', '--eval', INSPECTOR, '--', resolve(file), ...args], {
    env,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  let printed = '';
  let answer: InspectorReply = {};
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => (printed += text));
  }
  child.on('message', (message) => (answer = message as InspectorReply));
  await once(child, 'close');
  return { ...answer, printed: printed.trim() };
}

/** Reads what the program in a file declares when it is given these arguments. The program is not started. */
export async function loadOutline(
  entry: string,
  args: readonly string[],
  conditions: readonly string[] = [],
): Promise<Outline> {
  const folder = await mkdtemp(join(tmpdir(), 'keelson-manifests-'));
  try {
    // JavaScript runs where it is, and so finds its files and the packages that a bundle left out.
    const runsAsItIs = /\.[cm]?js$/.test(entry) && conditions.length === 0;
    const out = join(folder, 'program.mjs');
    if (!runsAsItIs) await bundle({ entry, out, conditions });
    const { outline, error, badFlags, printed } = await inspect(runsAsItIs ? entry : out, args);
    if (badFlags) throw new KeelsonError(`${entry} does not run with these flags. It says:\n${printed}`);
    if (error !== undefined) throw new KeelsonError(`Cannot load ${entry}: ${error}`);
    if (!outline) {
      throw new KeelsonError(
        `${entry} has no program. Name a file that has "export default program(…)", or that calls main(program(…)).` +
          (printed && ` It printed:\n${printed}`),
      );
    }
    if (outline.format > 2) throw new KeelsonError(`${entry} uses a newer Keelson. Run that version's command.`);
    return outline.crdsJson ? { ...outline, crds: parseJson(outline.crdsJson) as Outline['crds'] } : outline;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export interface ProgramFile {
  readonly file: string;
  readonly bundled: boolean;
}

/** Finds an entry, which may name one of the binaries in a folder. */
export function locateProgram(entry: string, binaries: string | undefined): ProgramFile {
  if (existsSync(entry) && statSync(entry).isFile()) return { file: entry, bundled: false };
  const file = binaries && /^keelson-[a-z-]+$/.test(entry) && join(binaries, `${entry}.js`);
  if (file && existsSync(file)) return { file, bundled: true };
  throw new KeelsonError(
    `${JSON.stringify(entry)} is not a file. Name the file of your program, or a binary such as keelson-bindings.`,
  );
}
