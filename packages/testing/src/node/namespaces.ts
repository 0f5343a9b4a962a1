import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { KeelsonError } from '@keelson/kube';
import { tail } from '../process/run.js';
import type { Sandbox } from '../process/sandbox.js';

export const NODE_NAME = 'node';
export const BRIDGE = 'pods';
export const POD_RANGE = '10.88.0.0/16';
/** The first API server has the node's address. Further ones follow it, and Pods begin at 10.88.1.1. */
export const addressOfApiServer = (index: number): string => `10.88.0.${index + 1}`;
export const NODE_ADDRESS = addressOfApiServer(0);

/** No namespace separates these from the machine's, and a kubelet sets them as it starts. */
const MACHINE_WIDE_SETTINGS = [
  'kernel/keys/root_maxbytes',
  'kernel/keys/root_maxkeys',
  'kernel/panic',
  'kernel/panic_on_oops',
  'vm/overcommit_memory',
  'vm/panic_on_oom',
];

/** The first process of the namespaces. It ends by collecting the exit of every orphan, as an init must. */
const INIT = `set -eu
mount --make-rshared /
for folder in /run /var/log /var/lib/cni /var/lib/kubelet; do
  mkdir -p "$folder"
  mount -t tmpfs node "$folder"
done

findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET | while read -r hierarchy; do
  mount -o bind,remount,ro "$hierarchy"
done
for setting in ${MACHINE_WIDE_SETTINGS.join(' ')}; do
  copy=$(mktemp -p /run)
  cat "/proc/sys/$setting" >"$copy"
  mount --bind "$copy" "/proc/sys/$setting"
done

echo ${NODE_NAME} >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
ip -batch - <<END
link set lo up
link add ${BRIDGE} address 02:00:0a:58:00:01 up type bridge
address add ${NODE_ADDRESS}/16 dev ${BRIDGE}
route add default dev ${BRIDGE}
END

echo ready
while :; do sleep 86400; done`;

/** A program with its arguments, and what messages call it. */
export interface Command {
  readonly name: string;
  readonly program: string;
  readonly args: readonly string[];
}

/** Turns a program into the command that runs it inside the node's namespaces. */
export type Inside = (program: string, args: readonly string[]) => Command;

/**
 * Makes the network, mount, process, hostname and IPC namespaces of a node. Their network has no way out, their cgroups
 * are read-only, and every process in them ends with the sandbox.
 */
export async function openNamespaces(sandbox: Sandbox): Promise<Inside> {
  const shared = ['--net', '--mount', '--uts', '--ipc'];
  const init = sandbox.spawn('unshare', [...shared, '--pid', '--mount-proc', '--kill-child', 'sh', '-c', INIT]);
  const failure = text(init.stderr);
  const ready = await Promise.race([once(init.stdout, 'data').then(() => true), failure.then(() => false)]);
  if (!ready) throw new KeelsonError(`Cannot make the node's namespaces:\n${tail(await failure)}`);
  // `unshare` stays outside the process namespace that it makes for its child.
  const enter = [`--target=${init.pid}`, ...shared, `--pid=/proc/${init.pid}/ns/pid_for_children`];
  return (program, args) => ({
    name: basename(program),
    program: 'nsenter',
    args: [...enter, 'env', `--chdir=${process.cwd()}`, '--', program, ...args],
  });
}
