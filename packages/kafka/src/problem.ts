import { KeelsonError } from '@keelson/kube';

/** Something that the user must correct, which runs the key again. Its reason and message suit a condition. */
export class SpecError extends KeelsonError {
  override readonly name = 'SpecError';
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** A Broker asks for what belongs to another tenant. Unlike a Broker that is only broken, it leaves the contract. */
export class TenancyError extends SpecError {}
