import { expect, it } from 'vitest';
import { parseLogLevel } from './config-logging.js';

const zap = (text: string) => ({ 'zap-logger-config': text });

it.each([
  { title: 'nothing', data: {}, level: 'info' },
  { title: "zap's level", data: zap('{"level": "warn", "encoding": "json"}'), level: 'warn' },
  { title: 'its own level first', data: { ...zap('{"level":"warn"}'), 'loglevel.app': 'debug' }, level: 'debug' },
  { title: 'empty values as absent', data: { ...zap(''), 'loglevel.app': '' }, level: 'info' },
  { title: 'capitals and a line end', data: { 'loglevel.app': 'DEBUG\r\n' }, level: 'debug' },
  { title: 'a BOM and CRLF', data: zap('\uFEFF{\r\n"level": "error"\r\n}\r\n'), level: 'error' },
  { title: 'a level that only zap has', data: { 'loglevel.app': 'fatal' }, level: 'error' },
  { title: "past another program's typo", data: { 'loglevel.other': 'loud' }, level: 'info' },
])('reads $title', ({ data, level }) => {
  expect(parseLogLevel('app', data)).toBe(level);
});

it.each([
  {
    data: { 'loglevel.app': 'constructor' },
    message: 'loglevel.app is "constructor". Use debug, info, warn or error.',
  },
  { data: zap('{"level": 3}'), message: 'The level in zap-logger-config is 3.' },
  { data: zap('level: debug'), message: 'zap-logger-config is not JSON' },
  { data: zap('null'), message: 'zap-logger-config is not a JSON object' },
])('refuses with: $message', ({ data, message }) => {
  expect(() => parseLogLevel('app', data)).toThrow(message);
});
