// The publisher without its journal, to measure what recording costs.
import { recording } from '@keelson/reconciler';
import { main, provide } from 'keelson';
import app from '../../examples/ca-publisher/publisher.js';

main({ ...app, parts: [app.parts, provide(recording, { value: false })] });
