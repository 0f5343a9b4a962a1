import { KeelsonError } from '@keelson/kube';

/** The change does not fit. The key runs again when there is room, so report it in a condition and do not rethrow. */
export class ContractFullError extends KeelsonError {
  override readonly name = 'ContractFullError';
  /** By how much the change would make the contract grow. */
  readonly neededBytes: number;

  constructor(neededBytes: number) {
    super(
      `The data plane's contract has no room for ${neededBytes} more bytes, since a ConfigMap holds at most 1 MiB. ` +
        `Delete Triggers or Brokers, or shorten their filters and CA certificates.`,
    );
    this.neededBytes = neededBytes;
  }
}

/** An egress has no resource to go in. The key runs again when it has, so report it in a condition and do not rethrow. */
export class ResourceMissingError extends KeelsonError {
  override readonly name = 'ResourceMissingError';

  constructor() {
    super(`The Broker is not in the data plane's contract yet. If this lasts, see the Broker's conditions.`);
  }
}
