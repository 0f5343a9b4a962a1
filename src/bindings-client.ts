export * from '@keelson/bindings/client';
