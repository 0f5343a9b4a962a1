export * from '@keelson/kube/schema';
