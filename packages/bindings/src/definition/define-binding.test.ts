import { expect, it } from 'vitest';
import { SQLBinding } from '../generated/sql-binding.js';
import { defineBinding } from './define-binding.js';

it.each([
  [{ namespaced: false }, 'scope: Namespaced'],
  [{ status: { ...SQLBinding.status, subresource: false } }, 'could write its status'],
])('refuses a kind with %j', (change, message) => {
  expect(() => defineBinding({ ...SQLBinding, ...change }, { project: () => ({}) })).toThrow(message);
});
