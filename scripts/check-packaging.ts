import { packagingProblems } from './packaging.js';
import { report, repository } from './workspace.js';

report(packagingProblems(repository));
