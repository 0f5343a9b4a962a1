/** A program of this repository, with the arguments that `keelson check` takes for it. */
export const CHECKED_PROGRAMS = {
  valkey: ['examples/valkey/main.ts'],
  site: ['examples/site/main.ts'],
  secrets: [
    'cmd/keelson-secrets.ts',
    '--config=test/check/fixtures/secrets.check.ts',
    '--',
    '--secret=default/copy',
    '--from-secret=default/origin',
  ],
  gardener: ['cmd/keelson-gardener.ts', '--config=test/check/fixtures/gardener.check.ts'],
  bindings: ['cmd/keelson-bindings.ts', '--config=test/check/fixtures/bindings.check.ts', '--sample=examples/cloudsql'],
  kafka: ['cmd/keelson-kafka.ts', '--config=test/check/fixtures/kafka.check.ts'],
} as const;

export type CheckedProgram = keyof typeof CHECKED_PROGRAMS;
