import { findPrograms } from '../../packages/testing/src/programs/find.js';

/** Fetches the control plane before any test's clock runs. If that fails, only the tests that need it fail. */
export default async function setup(): Promise<void> {
  try {
    await findPrograms({ controllerManager: true });
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
  }
}
