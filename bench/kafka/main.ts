import { provide } from '@keelson/injection';
import { kafkaControllers } from '@keelson/kafka';
import { main, program } from '@keelson/runtime';
import { FakeKafka } from '../../packages/kafka/src/kafka/fixtures/fake-kafka.js';
import { kafkaAdmin } from '../../packages/kafka/src/kafka/index.js';

main(program('keelson-kafka', [kafkaControllers, provide(kafkaAdmin, { value: new FakeKafka() })]));
