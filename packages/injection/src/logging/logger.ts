import { isRecord } from '@keelson/kube';
import winston from 'winston';
import { errorText, redactValue } from '../redaction/log-values.js';
import { redactor } from '../redaction/redactor.js';

const LOG_LEVELS = ['error', 'warn', 'info', 'debug'] as const;
/** The least severe level that is logged. */
export type LogLevel = (typeof LOG_LEVELS)[number];
/** Values that a log line has beside its message. */
export type LogFields = Readonly<Record<string, unknown>>;

/** Writes structured log lines, in which the values of Secrets are masked. */
export interface Logger {
  /** Logs a detail that is hidden by default. */
  debug(message: string, fields?: LogFields): void;
  /** Logs something that happened as expected. */
  info(message: string, fields?: LogFields): void;
  /** Logs a problem that the program works around. */
  warn(message: string, fields?: LogFields): void;
  /** Logs a failure. */
  error(message: string, fields?: LogFields): void;
  /**
   * A logger that adds these fields to every line. `redact: false` leaves them unmasked. It is for names that identify
   * what a line is about, since a Secret often contains the name of its own namespace or application.
   */
  with(fields: LogFields, options?: { readonly redact?: boolean }): Logger;
}

export interface LogOptions {
  /** Default: `info`, until `suggestLevel` is called. */
  readonly level?: LogLevel;
  /** Standard error by default. A terminal gets readable lines, and anything else JSON. */
  readonly stream?: NodeJS.WritableStream & { isTTY?: boolean };
}

/** The property in which a winston format stores the formatted line. */
const TEXT = Symbol.for('message');

/** The format for a terminal. It parses the JSON line, whose serializer has already handled cycles and big integers. */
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

/** The destination of lines once they are masked: winston, or the program's own logger. */
interface LogSink {
  isEnabled(level: LogLevel): boolean;
  write(level: LogLevel, message: string, fields: LogFields): void;
  with(fields: LogFields): LogSink;
}

function redactFields(fields: LogFields): LogFields {
  // JavaScript lets a caller pass null.
  if (redactor.isEmpty || !isRecord(fields)) return fields;
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, redactValue(value)]));
}

/** Masks the values of Secrets in every message and field. */
class RedactingLogger implements Logger {
  readonly #sink: LogSink;

  constructor(sink: LogSink) {
    this.#sink = sink;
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

  with(fields: LogFields, { redact = true } = {}): Logger {
    return new RedactingLogger(this.#sink.with(redact ? redactFields(fields) : fields));
  }

  #write(level: LogLevel, message: string, fields: LogFields = {}): void {
    // JavaScript lets a caller pass an error or an object as the message.
    if (this.#sink.isEnabled(level)) this.#sink.write(level, redactValue(message) as string, redactFields(fields));
  }
}

function loggerSink(log: Logger): LogSink {
  return {
    isEnabled: () => true,
    write: (level, message, fields) => log[level](message, fields),
    with: (fields) => loggerSink(log.with(fields)),
  };
}

/** A logger that passes only masked lines on to the given one. */
export function redacting(log: Logger): RedactingLogger {
  return log instanceof RedactingLogger ? log : new RedactingLogger(loggerSink(log));
}

function winstonSink(sink: winston.Logger, inherited: LogFields = {}): LogSink {
  return {
    isEnabled: (level) => LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(sink.level as LogLevel),
    write(level, message, fields) {
      const entries = Object.entries({ ...inherited, ...fields }).filter(([, value]) => value !== undefined);
      const plain = entries.map(([name, value]) => [name, value instanceof Error ? errorText(value) : value] as const);
      sink.log({ ...Object.fromEntries(plain), level, message });
    },
    with: (fields) => winstonSink(sink, { ...inherited, ...fields }),
  };
}

/** The logger of a process. Its level holds for every logger made from it. */
export class RootLogger extends RedactingLogger {
  static readonly LEVELS: readonly LogLevel[] = LOG_LEVELS;
  readonly #sink: winston.Logger;
  #levelIsExplicit: boolean;

  constructor({ level, stream = process.stderr }: LogOptions = {}) {
    const { combine, json, timestamp } = winston.format;
    const sink = winston.createLogger({
      level: level ?? 'info',
      format: stream.isTTY
        ? combine(timestamp(), json({ deterministic: false }), readable())
        : combine(timestamp(), json()),
      transports: [new winston.transports.Stream({ stream })],
    });
    super(winstonSink(sink));
    this.#sink = sink;
    this.#levelIsExplicit = level !== undefined;
  }

  setLevel(level: LogLevel): void {
    this.#levelIsExplicit = true;
    this.#sink.level = level;
  }

  /** Sets the level, unless the constructor or `setLevel` has set one. */
  suggestLevel(level: LogLevel): void {
    if (!this.#levelIsExplicit) this.#sink.level = level;
  }
}
