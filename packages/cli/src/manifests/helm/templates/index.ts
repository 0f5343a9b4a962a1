import { CHECKS } from './checks.js';
import { CRD_HOOK } from './crds.js';
import { CERTIFICATE, MONITORING, NETWORK_POLICY, SETTINGS } from './optional.js';
import { HELPERS, NOTES, PROGRAM } from './program.js';
import { WORKLOAD } from './workload.js';

const TEMPLATES = {
  '_checks.tpl': CHECKS,
  '_helpers.tpl': HELPERS,
  '_workload.tpl': WORKLOAD,
  'certificate.yaml': CERTIFICATE,
  'crds.yaml': CRD_HOOK,
  'monitoring.yaml': MONITORING,
  'network-policy.yaml': NETWORK_POLICY,
  'NOTES.txt': NOTES,
  'program.yaml': PROGRAM,
  'settings.yaml': SETTINGS,
};

/**
 * The templates by path, with the program's name for each `@PROGRAM`. That name is a DNS label, so it needs no escaping.
 * It begins the name of each helper, because all subcharts of a release share their helpers.
 */
export function templatesOf(program: string): [string, string][] {
  return Object.entries(TEMPLATES).map(([name, text]) => [
    `templates/${name}`,
    text.trimStart().replaceAll('@PROGRAM', program),
  ]);
}
