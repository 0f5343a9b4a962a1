/** Names what a pod lacks and how to supply it, and never holds a value. A KeelsonError would load the API client. */
export class BindingError extends Error {
  override readonly name = 'BindingError';
  readonly code: 'NotBound' | 'KeyMissing' | 'Invalid' | 'Unreadable';

  constructor(code: BindingError['code'], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
