import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BRIDGE, NODE_ADDRESS, POD_RANGE } from './namespaces.js';
import type { NodeRequirements } from './requirements.js';

export const PAUSE_IMAGE = 'localhost/pause:node';

const network = {
  cniVersion: '1.0.0',
  name: BRIDGE,
  plugins: [
    {
      type: 'bridge',
      bridge: BRIDGE,
      // Lets a Pod reach itself through a Service.
      hairpinMode: true,
      ipam: {
        type: 'host-local',
        ranges: [[{ subnet: POD_RANGE, rangeStart: '10.88.1.1', gateway: NODE_ADDRESS }]],
        routes: [{ dst: '0.0.0.0/0' }],
      },
    },
  ],
};

/** Writes the configuration of a containerd that leaves cgroups alone, and returns its path. */
export async function writeContainerdConfig(folder: string, { runc, cniFolder }: NodeRequirements): Promise<string> {
  const [networks, launcher, file] = [join(folder, 'networks'), join(folder, 'runc'), join(folder, 'containerd.toml')];
  await mkdir(networks);
  await writeFile(join(networks, 'pods.conflist'), JSON.stringify(network));
  // Only as rootless does runc go on when it cannot make a cgroup, and containerd has no setting for that.
  await writeFile(launcher, `#!/bin/sh\nexec '${runc}' --rootless=true "$@"\n`, { mode: 0o755 });
  const cri = 'plugins."io.containerd.grpc.v1.cri"';
  const lines = [
    'version = 2',
    'root = "/run/containerd-content"',
    // It would create /opt/containerd.
    'disabled_plugins = ["io.containerd.internal.v1.opt"]',
    `[${cri}]`,
    `sandbox_image = "${PAUSE_IMAGE}"`,
    ...['disable_apparmor', 'disable_cgroup', 'restrict_oom_score_adj'].map((name) => `${name} = true`),
    `cni.bin_dir = ${JSON.stringify(cniFolder)}`,
    `cni.conf_dir = ${JSON.stringify(networks)}`,
    `[${cri}.containerd.runtimes.runc]`,
    'runtime_type = "io.containerd.runc.v2"',
    `options.BinaryName = ${JSON.stringify(launcher)}`,
  ];
  await writeFile(file, `${lines.join('\n')}\n`);
  return file;
}

const kubelet = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  // Only the test's own processes are in the node's network.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // A changed Secret or ConfigMap reaches its Pods in seconds, not in a minute.
  syncFrequency: '3s',
  // The cgroups, swap, disk and resolver are the machine's, and not this kubelet's to manage.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  oomScoreAdj: 0,
  failSwapOn: false,
  failCgroupV1: false,
  localStorageCapacityIsolation: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'memory.available': '1Mi' },
  resolvConf: '',
  volumePluginDir: '/run/volume-plugins',
};

export async function writeKubeletConfig(folder: string): Promise<string> {
  const file = join(folder, 'kubelet.json');
  await writeFile(file, JSON.stringify(kubelet));
  return file;
}
