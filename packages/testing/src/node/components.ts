import { join } from 'node:path';
import { BRIDGE, NODE_ADDRESS, POD_RANGE } from './namespaces.js';

// The flags of the programs that run inside a node's namespaces, where every port is free.

export const ETCD_URL = 'http://127.0.0.1:2379';
export const API_SERVER_PORT = 6443;

export const etcdFlags = ['--data-dir=/run/etcd', '--unsafe-no-fsync'];

export const addressArguments = (address: string): string[] => ['address', 'replace', `${address}/16`, 'dev', BRIDGE];

export const listeningFlags = (address: string): string[] => [
  `--bind-address=${address}`,
  `--advertise-address=${address}`,
  `--secure-port=${API_SERVER_PORT}`,
  // There is no DNS that could resolve the node's name.
  '--kubelet-preferred-address-types=InternalIP',
];

const ALONE = ['--leader-elect=false', '--secure-port=0', '--kube-api-qps=200', '--kube-api-burst=400'];

export const schedulerFlags = ALONE;

export const controllerManagerFlags = (folder: string, caFile: string): string[] => [
  ...ALONE,
  `--root-ca-file=${caFile}`,
  `--service-account-private-key-file=${join(folder, 'service-account.key')}`,
  '--flex-volume-plugin-dir=/run/volume-plugins',
];

export const proxyFlags = [
  '--proxy-mode=nftables',
  `--cluster-cidr=${POD_RANGE}`,
  // Replies between Pods of one bridge then pass the node, so the kernel needs no br_netfilter.
  '--masquerade-all',
  // Zero keeps kube-proxy from changing each of these.
  ...['oom-score-adj', 'conntrack-max-per-core'].map((name) => `--${name}=0`),
  ...['established', 'close-wait'].map((name) => `--conntrack-tcp-timeout-${name}=0`),
];

export const kubeletFlags = (config: string): string[] => [`--config=${config}`, `--node-ip=${NODE_ADDRESS}`];
