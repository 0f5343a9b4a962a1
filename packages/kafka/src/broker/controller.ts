import type { Part } from '@keelson/injection';
import { reconcilerFor } from '@keelson/reconciler';
import { Broker, BROKER_CLASS } from '../kinds/index.js';
import { finalize } from './finalize.js';
import { CONDITIONS, needs } from './needs.js';
import { reconcile } from './reconcile.js';

export const brokers: Part = reconcilerFor(Broker)({
  ofClass: BROKER_CLASS,
  eventSource: 'kafka-broker-controller',
  conditions: CONDITIONS,
  inject: needs,
  reconcile,
  finalize,
});
