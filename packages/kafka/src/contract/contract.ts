import { token, type Token } from '@keelson/injection';
import type { Egress, Resource } from './messages.js';

export interface Contract {
  putResource(resource: Resource): Promise<void>;
  removeResource(uid: string): Promise<void>;
  putEgress(resourceUid: string, egress: Egress): Promise<void>;
  removeEgress(uid: string): Promise<void>;
}

export const contract: Token<Contract> = token('contract');
