import { KeelsonError } from '@keelson/kube';

/** Something that only an edit can mend. Its reason and message suit a condition. */
export class BrokerProblem extends KeelsonError {
  override readonly name = 'BrokerProblem';
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}
