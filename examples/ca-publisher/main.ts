import { main } from 'keelson';
import app from './publisher.js';

main(app);
