import { publicMessage, thaw, type KubeObject } from '@keelson/kube';
import type { ServerState } from './call.js';
import type { Resource } from './catalog.js';
import { decode } from './decode.js';
import { failure, NotModelledError } from './failures.js';
import type { Stored } from './types.js';

/** An object as one version of its kind shows it. What a webhook answers is pruned, and in the storage version defaulted too. */
export function inVersion({ converters }: ServerState, resource: Resource, object: Stored): Stored {
  const { id, kind, convertsByWebhook } = resource;
  if (object.apiVersion === kind.apiVersion) return object;
  if (!convertsByWebhook) return { ...object, apiVersion: kind.apiVersion };
  const convert = converters.get(id);
  if (!convert)
    throw new NotModelledError(`the conversion webhook of ${kind.kind}, which no program of this test serves`);
  try {
    return decode(
      resource,
      convert(thaw<KubeObject>(object), kind.apiVersion),
      'drop',
      kind.apiVersion === resource.storageVersion,
    );
  } catch (error) {
    throw failure(
      500,
      'InternalError',
      `conversion webhook for ${object.apiVersion}, Kind=${kind.kind} failed: ${publicMessage(error)}`,
    );
  }
}

/** A field that does not survive the way to the storage version is lost, as it is on a real server. */
export function inStorageVersion(state: ServerState, resource: Resource, object: Stored): Stored {
  const storage =
    resource.convertsByWebhook && state.catalog.named({ ...resource.kind, apiVersion: resource.storageVersion });
  return storage ? inVersion(state, storage, object) : object;
}
