import { importProblems } from './imports.js';
import { report, repository } from './workspace.js';

report(importProblems(repository));
