import type { Part } from '@keelson/injection';
import { defineBinding } from '../../define-binding.js';
import { ServiceBinding, serviceBindingController } from '../../generated/service-binding.js';
import { mappings, mappingValidation, upstreamWebhooks } from './mappings.js';
import { project } from './project.js';
import { resolver } from './resolve.js';
import { validate } from './validate.js';

/** The Service Binding specification: its binding kind, and the mappings that then hold for every binding kind. */
export const serviceBinding: Part = [
  defineBinding(ServiceBinding, {
    controller: serviceBindingController,
    subjectField: 'workload',
    readyReason: 'Projected',
    resolve: resolver,
    shapes: mappings,
    rights: ({ spec }) => [{ verb: 'get', ...spec.service, path: 'spec.service' }],
    upstreamWebhooks,
    project,
    validate,
  }),
  mappingValidation,
];
