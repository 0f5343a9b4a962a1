export * from './generated/kubernetes.js';
export * from './kubernetes-values.js';
