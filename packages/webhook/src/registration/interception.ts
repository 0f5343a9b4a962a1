import type { Settings } from '@keelson/injection';
import { namesOf, type AdmissionTarget } from '../declarations.js';
import { allOf, namespacesNamed, sparedNamespaces, type WebhookEntry } from './entries.js';

/** The fields of an entry that say what it intercepts. They belong to the process. */
export type Interception = Pick<WebhookEntry, 'rules' | 'namespaceSelector' | 'objectSelector' | 'matchConditions'>;

const metadata = (object: string, field: string, empty: string): string =>
  `(has(${object}.metadata.${field}) ? ${object}.metadata.${field} : ${empty})`;
const same = (field: string): string => `${metadata('object', field, '{}')} == ${metadata('oldObject', field, '{}')}`;

const SAME_CONTENT =
  `object.all(k, k in ['metadata', 'status'] || (k in oldObject && object[k] == oldObject[k])) && ` +
  `oldObject.all(k, k == 'status' || k in object)`;
const FINALIZES = `has(oldObject.metadata.deletionTimestamp) && ${metadata('oldObject', 'finalizers', '[]')}.exists(f, !(f in ${metadata('object', 'finalizers', '[]')}))`;

/**
 * Lets bookkeeping pass: updates of nothing but finalizers, owners and status, and the removal of a finalizer from an
 * object that is being deleted, if its content stays. The API server decides this, so it holds while we are down.
 */
export const SKIP_BOOKKEEPING = [
  {
    name: 'not-bookkeeping',
    expression:
      `request.operation != 'UPDATE' || ` +
      `!((${FINALIZES} || ${same('labels')} && ${same('annotations')}) && ${SAME_CONTENT})`,
  },
];

const named = (name: string): { name: string; expression: string } => ({
  name: 'named',
  expression: `${metadata('object', 'name', "''")} == ${JSON.stringify(name)}`,
});

/** They could switch the webhook off anyway. */
const skipOperators = (settings: Settings): { name: string; expression: string } => ({
  name: 'not-an-operator',
  expression:
    `!authorizer.group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')` +
    `.name(${JSON.stringify(namesOf(settings).configuration)}).check('update').allowed()`,
});

const isBuiltIn = (group: string): boolean => !group.includes('.') || group.endsWith('.k8s.io');

/** Whether a webhook skips `kube-system` and the system namespace. */
export const sparesNamespaces = ({ kind, namespace }: Pick<AdmissionTarget, 'kind' | 'namespace'>): boolean =>
  isBuiltIn(kind.group) && !kind.crd && namespace === undefined;

/** `namespace` is the target's, resolved. */
export function interceptionOf(
  target: AdmissionTarget,
  namespace: string | undefined,
  settings: Settings,
): Interception {
  const { kind, operations, namespaceSelector, objectSelector, objectName, subresource } = target;
  const skip = subresource ? [skipOperators(settings)] : SKIP_BOOKKEEPING;
  const only = kind.namespaced ? (namespace ? [namespace] : settings.namespaces) : undefined;
  const spare = sparesNamespaces({ kind, namespace });
  return {
    rules: [
      {
        apiGroups: [kind.group],
        apiVersions: [kind.version],
        resources: [subresource ? `${kind.plural}/${subresource}` : kind.plural],
        operations: [...operations],
        scope: '*',
      },
    ],
    namespaceSelector: allOf(
      spare ? namespacesNamed('NotIn', sparedNamespaces(settings)) : undefined,
      only ? namespacesNamed('In', [...only]) : undefined,
      namespaceSelector,
    ),
    objectSelector: allOf(objectSelector),
    matchConditions: objectName === undefined ? skip : [named(objectName), ...skip],
  };
}
