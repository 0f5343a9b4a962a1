import { program } from 'keelson';
import { valkeys } from './reconciler.js';

export default program('valkey-operator', [valkeys]);
