import { Certificates, type KeyPair } from './certificates.js';

/** For a server that is called in process. */
export class NoCertificates extends Certificates {
  readonly pair: KeyPair = { cert: '', key: '' };

  async start(): Promise<void> {}

  bundleFor(registered: string): string {
    return registered;
  }
}
