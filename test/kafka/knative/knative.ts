import type { ControlPlane } from '@keelson/testing';

/** The value of a variable that names something of Knative's, which this repository neither holds nor builds. */
export function given(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}. test/kafka/README.md says to what.`);
  return value;
}

/** Applies Knative Eventing's CRDs, and the manifests of its Kafka controller and Broker. No Pod of theirs runs. */
export async function applyKnative(plane: ControlPlane): Promise<void> {
  const ensured = await plane.kubectl(['create', 'namespace', 'knative-eventing', '--dry-run=client', '--output=json']);
  await plane.kubectl(['apply', '-f', '-'], { input: ensured });
  await plane.kubectl(['apply', '--recursive', '-f', given('KNATIVE_MANIFESTS')]);
  await plane.kubectl(['wait', '--for=condition=Established', 'crds', '--all']);
}
