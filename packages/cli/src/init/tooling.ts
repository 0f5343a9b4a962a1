// What surrounds a new project's controller: npm, the compiler, CI, the image and the README.

export interface Tooling {
  readonly name: string;
  /** How package.json names Keelson. */
  readonly keelson: string;
  readonly devDependencies: Readonly<Record<string, string>>;
}

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

const manifest = ({ name, keelson, devDependencies }: Tooling): object => ({
  name,
  version: '0.1.0',
  private: true,
  type: 'module',
  scripts: {
    dev: 'keelson dev src/main.ts --crds crds --out src/generated',
    generate: 'keelson gen crds --out src/generated',
    test: 'npm run generate && tsc && vitest run',
    check: 'npm run generate && keelson check src/main.ts --sample examples',
    build: 'npm run generate && tsc && keelson build src/main.ts',
    manifests: 'npm run generate && keelson manifests src/main.ts --out config',
  },
  dependencies: { keelson },
  devDependencies,
  engines: { node: '>=20.19' },
});

const TSCONFIG = `{
  "compilerOptions": {
    "target": "es2023",
    "module": "nodenext",
    "types": ["node"],
    "strict": true,
    "noUncheckedIndexedAccess": true,
    "verbatimModuleSyntax": true,
    "experimentalDecorators": true,
    "skipLibCheck": true,
    "noEmit": true
  },
  "include": ["src", "test"]
}
`;

const VITEST = `import { defineConfig } from 'vitest/config';

// The first run downloads etcd and kube-apiserver. A passing test never waits for these limits.
export default defineConfig({ test: { testTimeout: 60_000, hookTimeout: 600_000 } });
`;

const dockerfile = (vendored: boolean): string => `ARG NODE_IMAGE=node:24-slim

# The bundle is plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM \${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
${vendored ? 'COPY vendor vendor\n' : ''}RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build

FROM \${NODE_IMAGE}
COPY --from=build /src/dist /app
# glibc would otherwise keep freed memory for each of Node's threads apart.
ENV NODE_ENV=production MALLOC_ARENA_MAX=1
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["node", "/app/main.mjs"]
`;

const WORKFLOW = `name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - name: Keep etcd and kube-apiserver between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/keelson
          key: keelson-\${{ runner.os }}-\${{ hashFiles('package-lock.json') }}
      - run: npm ci
      - run: npm test
      - run: npm run check
      - name: The generated code is committed
        run: git add --intent-to-add src/generated && git diff --exit-code src/generated
      - run: docker build .
`;

const VENDOR_NOTE = `
\`vendor/\` holds the Keelson that made this project. Commit it: \`npm install\` and the Dockerfile read it. To upgrade, put
a newer tarball there and run \`npm install ./vendor/FILE.tgz\`.
`;

const readme = (name: string, vendored: boolean): string => `# ${name}

A Kubernetes controller, built on Keelson. It publishes each Greeting in a ConfigMap.

\`\`\`sh
npm install
npm test        # in memory, and on a real etcd and kube-apiserver, which the first run downloads
npm run check   # looks for bugs in drawn histories of examples/, under crashes and stale caches
npm run dev     # a local control plane, and the controller, which restarts on each edit
\`\`\`

In another terminal, paste the \`export\` line that \`npm run dev\` prints, and then:

\`\`\`sh
kubectl apply -f examples/greeting.yaml
kubectl get greetings
\`\`\`

| Path             | Holds                                                                    |
| ---------------- | ------------------------------------------------------------------------ |
| \`crds/\`          | Your kinds                                                               |
| \`src/generated/\` | Their types and shells, from \`npm run generate\`. Commit, but do not edit |
| \`src/program.ts\` | The reconciler                                                           |
| \`src/main.ts\`    | The entry file, which \`npm run build\` bundles into \`dist/main.mjs\`       |
| \`test/\`          | Table tests, a simulation of faults, and tests on a real API server      |
| \`.github/\`       | A workflow that runs the tests and builds the image                      |
${vendored ? VENDOR_NOTE : ''}
## Deploying

\`\`\`sh
IMAGE=registry.example.com/${name}:0.1.0
docker build -t "$IMAGE" . && docker push "$IMAGE"
npm run manifests -- --image "$IMAGE"   # the CRD, RBAC and a Deployment, in config/
sh config/setup.sh                      # the namespace and the CRD, which outlive the program
kubectl apply -k config
kubectl apply -f examples/greeting.yaml
kubectl wait --for=condition=Ready greeting/world --timeout=2m
\`\`\`

For a Helm chart, run \`npm run manifests -- --image "$IMAGE" --format helm --out chart\`.
`;

/** Text by path. */
export function toolingFiles(tooling: Tooling): Record<string, string> {
  const vendored = tooling.keelson.startsWith('file:');
  return {
    '.dockerignore': '.git\n.env*\ndist\nnode_modules\n',
    '.github/workflows/ci.yml': WORKFLOW,
    '.gitignore': 'dist/\nnode_modules/\n',
    Dockerfile: dockerfile(vendored),
    'README.md': readme(tooling.name, vendored),
    'package.json': json(manifest(tooling)),
    'tsconfig.json': TSCONFIG,
    'vitest.config.ts': VITEST,
  };
}
