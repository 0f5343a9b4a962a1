import type { Dependencies, NoDependencies, Part } from '@keelson/injection';
import { resourceName, thaw, type Frozen, type Kind, type KubeObject } from '@keelson/kube';
import { admissionPart } from './part.js';
import { patchResponse, validationResponse } from './review.js';
import { AdmissionWebhook } from '../declarations.js';
import type { AdmissionRequest, DefaultingOptions, MutatingOptions, ValidatingOptions } from './types.js';

/**
 * Fills in fields of a kind when its objects are created or updated.
 *
 * @example
 * ```ts
 * const teams = defaulting(ConfigMap, {
 *   default({ metadata }) {
 *     metadata.labels = { team: 'unassigned', ...metadata.labels };
 *   },
 * });
 * ```
 */
export function defaulting<T extends KubeObject, D extends Dependencies = NoDependencies>(
  kind: Kind<T>,
  options: DefaultingOptions<T, D>,
): Part {
  const target = { ...options, kind, operations: ['CREATE', 'UPDATE'] as const };
  return admissionPart(new AdmissionWebhook('default', options.name ?? resourceName(kind), options, target), {
    inject: options.inject,
    handler: (dependencies) => async (object, request) => {
      const copy = thaw(object) as T;
      await options.default(copy, dependencies, request as AdmissionRequest<T>);
      return patchResponse(object, copy, request.old);
    },
  });
}

/**
 * Refuses objects of a kind that have problems.
 *
 * @example
 * ```ts
 * const owners = validating(ConfigMap, {
 *   validate: ({ data }) => (data?.['owner'] ? [] : [{ path: 'data.owner', message: 'is required' }]),
 * });
 * ```
 */
export function validating<T extends KubeObject, D extends Dependencies = NoDependencies>(
  kind: Kind<T>,
  options: ValidatingOptions<T, D>,
): Part {
  const target = { ...options, kind, operations: options.operations ?? (['CREATE', 'UPDATE'] as const) };
  const { subresource, name = subresource ? `${subresource}.${resourceName(kind)}` : resourceName(kind) } = options;
  return admissionPart(new AdmissionWebhook('validate', name, options, target), {
    inject: options.inject,
    handler: (dependencies) => async (object, request) =>
      validationResponse(
        await options.validate(object as Frozen<T>, dependencies, request as AdmissionRequest<T>),
        request,
      ),
  });
}

/** Changes objects of any kinds, in a scope that changes while the program runs. */
export function mutating<D extends Dependencies = NoDependencies>(options: MutatingOptions<D>): Part {
  return admissionPart(new AdmissionWebhook('mutate', options.name, options), {
    inject: options.inject,
    scope: options.scope,
    handler: (dependencies) => async (object, request) => {
      const copy = options.pure ? object : thaw<KubeObject>(object);
      return patchResponse(object, (await options.admit(copy, dependencies, request)) ?? copy, request.old);
    },
  });
}
