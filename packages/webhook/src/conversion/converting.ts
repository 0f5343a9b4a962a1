import {
  conversions as conversionsServed,
  flattenParts,
  permissionsFor,
  provide,
  token,
  type Part,
} from '@keelson/injection';
import {
  isRecord,
  KeelsonError,
  publicMessage,
  resourceName,
  thaw,
  withExactIntegers,
  type Draft,
  type Frozen,
  type Kind,
  type KubeObject,
} from '@keelson/kube';
import { CustomResourceDefinition } from '@keelson/kube/kinds';
import { ConversionWebhook } from '../declarations.js';
import { COMMON_PERMISSIONS, RECONCILE_VERBS } from '../installation.js';
import { convertPartial, type Schema } from './partial-objects.js';
import { BadRequest } from '../server/http.js';
import type { WebhookCall } from '../server/router.js';
import { webhookManager } from '../tokens.js';

const API_VERSION = 'apiextensions.k8s.io/v1';

/** Of `metadata`, a conversion can change only labels and annotations. Either stays if it is left out. */
type Converted<T extends KubeObject> = Omit<Draft<T>, keyof KubeObject> & {
  readonly metadata?: Draft<T>['metadata'];
};

/** How one version of a kind turns into the hub version and back. Each function gets a private copy. */
export interface Conversion<Hub extends KubeObject, Other extends KubeObject> {
  readonly kind: Kind<Other>;
  toHub(this: void, object: Other): Converted<Hub>;
  fromHub(this: void, object: Hub): Converted<Other>;
}

type AnyConversion = Conversion<KubeObject, KubeObject>;
type Definition = Frozen<CustomResourceDefinition> | undefined;

function schemaOf(definition: Definition, apiVersion: string): Schema | undefined {
  const version = definition?.spec.versions.find(({ name }) => apiVersion.endsWith(`/${name}`));
  return version?.schema?.openAPIV3Schema as Schema | undefined;
}

/**
 * Converts between the versions of a custom resource, by way of one of them, the hub. It injects nothing, because
 * caches cannot fill until it answers.
 */
export function converting<Hub extends KubeObject, Others extends readonly KubeObject[]>(
  hub: Kind<Hub>,
  ...others: { [I in keyof Others]: Conversion<Hub, Others[I]> }
): Part {
  const webhook = new ConversionWebhook(
    hub,
    (others as readonly AnyConversion[]).map(({ kind }) => kind),
    (object, to) => convert(object, to, hub.crd as Definition),
  );
  const conversions = new Map<string, AnyConversion>();
  for (const conversion of others as readonly AnyConversion[]) {
    const { kind } = conversion;
    if (resourceName(kind) !== webhook.crd || kind.version === hub.version || conversions.has(kind.apiVersion)) {
      throw new KeelsonError(
        `converting(${hub.kind}) was given ${kind.kind} of ${kind.apiVersion}. List each other version of ${webhook.crd} once.`,
      );
    }
    conversions.set(kind.apiVersion, conversion);
  }

  const step = (object: KubeObject, direction: 'toHub' | 'fromHub', other: string, crd: Definition): KubeObject => {
    if (other === hub.apiVersion) return object;
    const conversion = conversions.get(other);
    if (!conversion) throw new KeelsonError(`${hub.kind} has no conversion for ${other}. Add one to converting().`);
    const converted: Converted<KubeObject> = convertPartial(object, schemaOf(crd, object.apiVersion), (given) => {
      const copy = thaw<KubeObject>(given);
      const result = conversion[direction](copy);
      return { ...result, metadata: { ...copy.metadata, ...result.metadata } };
    });
    const { labels, annotations } = converted.metadata ?? object.metadata;
    const apiVersion = direction === 'toHub' ? hub.apiVersion : other;
    return { ...converted, apiVersion, kind: hub.kind, metadata: { ...object.metadata, labels, annotations } };
  };
  const convert = (object: KubeObject, to: string, crd: Definition): KubeObject =>
    object.apiVersion === to ? object : step(step(object, 'toHub', object.apiVersion, crd), 'fromHub', to, crd);

  const route = provide(token<void>(`webhook ${webhook.path}`), {
    declares: [
      webhook,
      ...COMMON_PERMISSIONS,
      ...permissionsFor(CustomResourceDefinition, RECONCILE_VERBS, { names: [webhook.crd] }),
    ],
    inject: { manager: webhookManager },
    create({ manager }) {
      manager.conversions.push(webhook);
      manager.server.route(webhook.path, {
        timeoutMs: 30_000,
        answer(body, call) {
          manager.called.add(webhook);
          const crd = manager.definitionOf(webhook) ?? (hub.crd as Definition);
          return review(body, call, (object, to) => convert(object, to, crd));
        },
      });
    },
  });
  return [route, provide(conversionsServed, { inject: { manager: webhookManager }, create: () => undefined })];
}

/** The parts of a program that convert. */
export function conversionParts(parts: Part): Part[] {
  return flattenParts(parts).filter(({ provider }) => provider.declares?.some((d) => d instanceof ConversionWebhook));
}

function review(
  body: unknown,
  { log, span }: WebhookCall,
  convert: (object: KubeObject, to: string) => KubeObject,
): object {
  const request = isRecord(body) && body['apiVersion'] === API_VERSION ? body['request'] : undefined;
  const { uid, desiredAPIVersion, objects } = isRecord(request) ? request : {};
  if (
    typeof uid !== 'string' ||
    typeof desiredAPIVersion !== 'string' ||
    !Array.isArray(objects) ||
    !objects.every(isRecord)
  ) {
    throw new BadRequest(400, `The body is not a ConversionReview of ${API_VERSION} with a whole request.`);
  }
  const answer = (response: object): object => {
    return { apiVersion: API_VERSION, kind: 'ConversionReview', response: { uid, ...response } };
  };
  try {
    const convertedObjects = objects.map((object) => {
      // A partial object may lack even its metadata, but the API server demands some in the answer.
      const received = { ...object, metadata: object['metadata'] ?? {} } as KubeObject;
      return withExactIntegers(convert(received, desiredAPIVersion), () => [[object]]);
    });
    return answer({ result: { status: 'Success' }, convertedObjects });
  } catch (error) {
    log.error('A conversion failed', { error });
    span?.fail(error);
    return answer({ result: { status: 'Failure', message: publicMessage(error) } });
  }
}
