import { onTestFinished, TestRunner } from 'vitest';
import { prepare as prepareAlone } from '../../packages/cli/src/install/installation.js';

export { listOf, type Installation } from '../../packages/cli/src/install/installation.js';

/** Inside a test, that test's end uninstalls. */
export const prepare: typeof prepareAlone = async (...args) => {
  const prepared = await prepareAlone(...args);
  if (TestRunner.getCurrentTest()) onTestFinished(prepared.installation.uninstall);
  return prepared;
};
