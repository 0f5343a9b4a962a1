import type { Part } from '@keelson/injection';
import { cloudSqlBinding } from './kinds/cloudsql/index.js';
import { credentialBindings } from './kinds/credentials/index.js';
import { serviceBinding } from './kinds/service/index.js';
import { sinkBinding } from './kinds/sink/index.js';

/** The binding kinds that come with Keelson, as parts of a program. */
export const bindingKinds: Part = [cloudSqlBinding, credentialBindings, sinkBinding, serviceBinding];
