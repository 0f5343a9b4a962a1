export * from '@keelson/bindings';
