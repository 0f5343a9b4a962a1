import type { Destination } from '@keelson/tracker';

export interface DeliverySpec {
  deadLetterSink?: Destination;
  retry?: number;
  /** `linear` or `exponential`. */
  backoffPolicy?: string;
  /** An ISO 8601 duration, as is `timeout`. */
  backoffDelay?: string;
  timeout?: string;
  /** `json` or `binary`. */
  format?: string;
}

export interface DeadLetterStatus {
  deadLetterSinkUri?: string;
  deadLetterSinkCACerts?: string;
  deadLetterSinkAudience?: string;
}
