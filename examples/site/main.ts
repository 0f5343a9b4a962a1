import { main } from 'keelson';
import app from './function-form.js';

main(app);
