export * from '@keelson/schema/kubernetes';
