import type { KubeObject } from '@keelson/kube';
import { defineDuck, type Duck } from '../duck.js';

/** Where to send requests, and how to trust and address the receiver. */
export interface Address {
  name?: string;
  url: string;
  /** In PEM. */
  CACerts?: string;
  /** The audience of the OIDC tokens that the receiver takes. */
  audience?: string;
}

/** Any kind that reports where it can be reached. */
export interface Addressable extends KubeObject {
  status?: { address?: Partial<Address>; addresses?: Partial<Address>[] };
}
/** The duck type of any kind that has `status.address`. */
export const Addressable: Duck<Addressable> = defineDuck('Addressable');
