import { expect, it } from 'vitest';
import { checkNode } from './platformatic.js';

it.each(['20.20.2', '22.21.0', '23.11.0', '24.5.0'])('says that Node %s is too old', (version) => {
  expect(() => checkNode(version)).toThrow(`needs Node 22.22, or 24.6 or later, and this is Node ${version}`);
});

it.each(['22.22.0', '24.6.0', '25.0.0'])('accepts Node %s', (version) => {
  expect(() => checkNode(version)).not.toThrow();
});
