export * from '@keelson/kube/kinds';
