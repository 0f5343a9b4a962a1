import { defineConfig } from 'vitest/config';

const conditions = ['keelson-source', 'node'];

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: { include: ['packages/*/src/**/*.test.ts', 'test/**/*.test.ts'] },
});
