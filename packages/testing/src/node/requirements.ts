import { spawnSync } from 'node:child_process';
import { dirname, delimiter } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { executablesIn } from '../programs/host.js';

/** Each program of the machine that is needed, with the Debian package that has it. */
const DEBIAN_PACKAGES = {
  buildah: 'buildah',
  busybox: 'busybox-static',
  containerd: 'containerd',
  ctr: 'containerd',
  'host-local': 'containernetworking-plugins',
  ip: 'iproute2',
  iptables: 'iptables',
  nft: 'nftables',
  nsenter: 'util-linux',
  runc: 'runc',
  unshare: 'util-linux',
} as const;

type MachineProgram = keyof typeof DEBIAN_PACKAGES;

/** Where distributions put CNI plugins, which are not on `PATH`. */
const CNI_FOLDERS = ['/opt/cni/bin', '/usr/lib/cni', '/usr/libexec/cni'];

/** Returns the paths of some programs. Throws unless this is Linux, the user is root, and all are installed. */
export function requirePrograms<Name extends MachineProgram>(
  task: string,
  names: readonly Name[],
): Record<Name, string> {
  if (process.platform !== 'linux') {
    throw new KeelsonError(`${task} needs Linux, and this is ${process.platform}. Use a Linux virtual machine.`);
  }
  if (process.getuid?.() !== 0) {
    throw new KeelsonError(`${task} needs root. Run it with: sudo --preserve-env env "PATH=$PATH" COMMAND`);
  }
  const folders = [...(process.env['PATH'] ?? '').split(delimiter), ...CNI_FOLDERS];
  const paths = names.map((name) => [name, executablesIn(folders, name)[0]] as const);
  const missing = paths.flatMap(([name, path]) => (path ? [] : name));
  if (missing.length === 0) return Object.fromEntries(paths) as Record<Name, string>;
  const packages = [...new Set(missing.map((name) => DEBIAN_PACKAGES[name]))].join(' ');
  throw new KeelsonError(`${task} needs ${missing.join(', ')}. On Debian or Ubuntu: apt-get install ${packages}`);
}

/** What a node takes from the machine. */
export interface NodeRequirements {
  readonly busybox: string;
  readonly runc: string;
  readonly cniFolder: string;
}

/** Throws with what to do if this machine cannot run a node. */
export function nodeRequirements(): NodeRequirements {
  const task = 'Running a node';
  const names = [
    'busybox',
    'containerd',
    'ctr',
    'host-local',
    'ip',
    'iptables',
    'nft',
    'nsenter',
    'runc',
    'unshare',
  ] as const;
  const { busybox, runc, 'host-local': plugin } = requirePrograms(task, names);
  const { status, stderr } = spawnSync('unshare', ['--net', '--mount', '--pid', '--fork', 'true'], {
    encoding: 'utf8',
  });
  if (status === 0) return { busybox, runc, cniFolder: dirname(plugin) };
  throw new KeelsonError(
    `${task} needs the right to make namespaces (${stderr.trim()}). In a container, run it privileged.`,
  );
}
