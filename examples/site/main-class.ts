import { main } from 'keelson';
import app from './class-form.js';

main(app);
