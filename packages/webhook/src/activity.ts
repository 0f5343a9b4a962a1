import { token, type Token } from '@keelson/injection';
import { Subject } from 'rxjs';
import { expiryOf } from './certificates/certificates.js';

export interface AnswerReport {
  /** The webhook's own path, never one that a caller made up. */
  readonly path: string;
  readonly status: number;
  readonly durationMs: number;
}

/** What the webhook server of a program is doing. */
export class WebhookActivity {
  readonly answers = new Subject<AnswerReport>();
  /** For each webhook's path, the requests that it is answering. */
  readonly inFlight = new Map<string, number>();
  /** The one being served, in PEM. */
  certificate: string | undefined;

  /** In milliseconds since the epoch. */
  get certificateExpiry(): number | undefined {
    return this.certificate ? expiryOf(this.certificate) : undefined;
  }

  began(path: string): void {
    this.inFlight.set(path, (this.inFlight.get(path) ?? 0) + 1);
  }

  answered(report: AnswerReport): void {
    this.inFlight.set(report.path, (this.inFlight.get(report.path) ?? 1) - 1);
    this.answers.next(report);
  }
}

export const webhookActivity: Token<WebhookActivity> = token('webhook activity', {
  create: () => new WebhookActivity(),
});
