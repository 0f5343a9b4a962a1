import { KeelsonError } from '@keelson/kube';
import winston from 'winston';

export const LOG_LEVELS = ['error', 'warn', 'info', 'debug'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFields = Readonly<Record<string, unknown>>;

export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** A logger that adds these fields to every line. */
  with(fields: LogFields): Logger;
}

export interface LogOptions {
  /** Default: `info`, or whatever is suggested later. */
  readonly level?: LogLevel;
  /** Standard error by default. A terminal gets readable lines, and anything else JSON. */
  readonly stream?: NodeJS.WritableStream & { isTTY?: boolean };
}

/** Our own errors say all in their message. Any other is a fault in code, and needs its stack. */
function plain(value: unknown): unknown {
  if (!(value instanceof Error)) return value;
  return value instanceof KeelsonError ? value.message : (value.stack ?? value.message);
}

/** Where a winston format leaves its text. */
const TEXT = Symbol.for('message');

/** It starts from the JSON line, whose writer copes with cycles and big integers. */
const readable = (): winston.Logform.Format =>
  winston.format.printf((entry) => {
    const { timestamp, level, message, ...fields } = JSON.parse(String(entry[TEXT])) as LogFields;
    const details = Object.entries(fields).map(([name, value]) => {
      return ` ${name}=${typeof value === 'string' && (name === 'error' || !/\s/.test(value)) ? value : JSON.stringify(value)}`;
    });
    const line = `${String(timestamp).slice(11, 23)} ${String(level).toUpperCase().padEnd(5)} ${String(message)}${details.join('')}`;
    // Names and messages come from users' objects, and must not drive the terminal.
    return line.replace(/(?!\n)\p{Cc}/gu, ' ');
  });

class FieldLogger implements Logger {
  readonly #sink: winston.Logger;
  readonly #fields: LogFields;

  constructor(sink: winston.Logger, fields: LogFields) {
    this.#sink = sink;
    this.#fields = fields;
  }

  debug(message: string, fields?: LogFields): void {
    this.#write('debug', message, fields);
  }

  info(message: string, fields?: LogFields): void {
    this.#write('info', message, fields);
  }

  warn(message: string, fields?: LogFields): void {
    this.#write('warn', message, fields);
  }

  error(message: string, fields?: LogFields): void {
    this.#write('error', message, fields);
  }

  with(fields: LogFields): Logger {
    return new FieldLogger(this.#sink, { ...this.#fields, ...fields });
  }

  #write(level: LogLevel, message: string, fields: LogFields | undefined): void {
    if (LOG_LEVELS.indexOf(level) > LOG_LEVELS.indexOf(this.#sink.level as LogLevel)) return;
    const entries = Object.entries({ ...this.#fields, ...fields }).filter(([, value]) => value !== undefined);
    this.#sink.log({ ...Object.fromEntries(entries.map(([name, value]) => [name, plain(value)])), level, message });
  }
}

/** The logger of a process. Its level holds for every logger made from it. */
export class RootLogger extends FieldLogger {
  readonly #sink: winston.Logger;
  #chosen: boolean;

  constructor({ level, stream = process.stderr }: LogOptions = {}) {
    const { combine, json, timestamp } = winston.format;
    const sink = winston.createLogger({
      level: level ?? 'info',
      format: stream.isTTY
        ? combine(timestamp(), json({ deterministic: false }), readable())
        : combine(timestamp(), json()),
      transports: [new winston.transports.Stream({ stream })],
    });
    super(sink, {});
    this.#sink = sink;
    this.#chosen = level !== undefined;
  }

  setLevel(level: LogLevel): void {
    this.#chosen = true;
    this.#sink.level = level;
  }

  /** Sets the level, unless one was chosen outright. */
  suggestLevel(level: LogLevel): void {
    if (!this.#chosen) this.#sink.level = level;
  }
}
