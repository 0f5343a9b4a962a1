import { Container, flattenParts, Plan, provide, token, type Dependencies } from '@keelson/injection';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { parseCommandLine } from './command-line.js';
import { flag, program } from './index.js';

const user = (needs: Dependencies) => provide(token('user'), { inject: needs, create: (given) => given });
const parse = (...args: string[]) => parseCommandLine(program('app', []), args);

function flagsFrom(needs: Dependencies, ...args: string[]) {
  const part = user(needs);
  const { overrides } = parseCommandLine(program('app', part), args);
  return new Container(new Plan(part, overrides)).get(part.token);
}

beforeEach(() => {
  vi.stubEnv('SYSTEM_NAMESPACE', undefined);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

it('has defaults', () => {
  expect(parse()).toEqual({
    systemNamespace: 'keelson-system',
    port: 8080,
    webhookPort: 8443,
    workers: 8,
    drainMs: 20_000,
    overrides: [],
  });
});

it.each([
  ['0', 0],
  ['1.5', 1500],
  ['45s', 45_000],
])('reads --shutdown-timeout=%s', (text, drainMs) => {
  expect(parse(`--shutdown-timeout=${text}`).drainMs).toBe(drainMs);
});

it.each(['-1', '2m', ''])('refuses --shutdown-timeout=%s', (text) => {
  expect(() => parse(`--shutdown-timeout=${text}`)).toThrow('Give a number of seconds');
});

it('prefers a flag to the environment', () => {
  vi.stubEnv('SYSTEM_NAMESPACE', 'env');
  expect([parse().systemNamespace, parse('--system-namespace=flag').systemNamespace]).toEqual(['env', 'flag']);
});

it('reads empty values as absent', () => {
  vi.stubEnv('SYSTEM_NAMESPACE', '');
  expect(parse('--namespace=', '--disable-controllers=', '--kube-api-qps=0')).toMatchObject({
    systemNamespace: 'keelson-system',
    namespace: undefined,
    disableControllers: [],
    qps: undefined,
  });
});

it('gathers controllers from lists and repeats', () => {
  expect(parse('--disable-controllers=a, b', '--disable-controllers=c').disableControllers).toEqual(['a', 'b', 'c']);
});

it.each([
  ['--port=65536', 'Give a port'],
  ['--port=80x', 'Give a port'],
  ['--workers=0', 'Give a whole number'],
  ['--kube-api-qps=-1', 'Give a number'],
  ['--namespace=a,,b', 'namespace'],
  ['--log-level=loud', 'Allowed choices are error, warn, info, debug'],
  ['--locl', 'Did you mean --local?'],
  ['--local --bind-address=127.0.0.1', 'cannot be used with'],
  ['stray', 'too many arguments'],
])('refuses %s', (args, message) => {
  expect(() => parse(...args.split(' '))).toThrow(message);
});

it("gives a program's own flags their values, or else their defaults", () => {
  const needs = {
    adopt: flag('--adopt', ''),
    prune: flag('--no-prune', ''),
    image: flag('--image <reference>', ''),
    size: flag('--size <count>', '', Number, 3),
  };
  expect(flagsFrom(needs)).toEqual({ adopt: false, prune: true, image: undefined, size: 3 });
  expect(flagsFrom(needs, '--adopt', '--no-prune', '--image=x', '--size=0')).toEqual({
    adopt: true,
    prune: false,
    image: 'x',
    size: 0,
  });
});

it('keeps the flags of a disabled controller', () => {
  const app = program('app', { ...user({ adopt: flag('--adopt', '') }), controller: 'one' });
  expect(flattenParts(parseCommandLine(app, ['--disable-controllers=one', '--adopt']).overrides ?? [])).toHaveLength(1);
});

it('shares a flag that is declared twice alike, and refuses two that differ', () => {
  expect(flagsFrom({ a: flag('--x', 'same'), b: flag('--x', 'same') }, '--x')).toEqual({ a: true, b: true });
  expect(() => flagsFrom({ a: flag('--x', 'one'), b: flag('--x', 'other') })).toThrow('app has two flags like --x.');
});

it.each(['--port', '--help', '--no-local', '-h, --host'])('refuses to redefine %s', (syntax) => {
  expect(() => flagsFrom({ own: flag(syntax, '') })).toThrow('two flags');
});

it.each(['', 'My App', '1st', 'a'.repeat(64)])('refuses "%s" as the name of a program', (name) => {
  expect(() => parseCommandLine(program(name, []), [])).toThrow('cannot name a program');
});
