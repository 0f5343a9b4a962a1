import { kafkaControllers } from '@keelson/kafka';
import { main, program } from '@keelson/runtime';
import manifest from '../package.json' with { type: 'json' };

main(
  program('keelson-kafka', kafkaControllers, {
    version: manifest.version,
    description: "Reconciles Knative's Brokers of the Kafka class and their Triggers, for Knative's Java data plane.",
  }),
);
