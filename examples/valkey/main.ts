import { main } from 'keelson';
import app from './program.js';

main(app);
