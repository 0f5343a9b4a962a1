import {
  clock,
  cluster,
  informer,
  informerPool,
  logger,
  OwnKind,
  permissionsFor,
  perRun,
  provide,
  token,
  type Dependencies,
  type Dependency,
  type NoDependencies,
  type Provision,
  type Token,
} from '@keelson/injection';
import { KeelsonError, resourceName, type Kind, type KubeObject } from '@keelson/kube';
import { of, type Observable } from 'rxjs';
import { controllerNeeds } from '../controller/factory.js';
import { checkControllerOptions, refuseOption } from '../controller/definition.js';
import { PermanentError } from '../controller/outcome.js';
import { controllerRegistry } from '../controller/registry.js';
import { recorderOf } from '../events/recorder.js';
import type { ConditionSet } from './conditions.js';
import { finalizerOf } from './finalizer.js';
import { sourcesOf } from './wake-sources.js';
import { topConditionsOf } from './generation-owner.js';
import { ownWatch } from './own-watch.js';
import { PAUSED_CONDITION } from './pause.js';
import { FUNCTION_OPTIONS, type ReconcilerClass, type ReconcilerFunctions, type ShellOptions } from './reconciler.js';
import { ShellController } from './shell-controller.js';
import type { AnyReconciler } from './shell.js';
import type { WithStatus } from './writer.js';

/** Describes a controller of one kind, as a part for `program`. */
export interface ControllerFactory<T extends KubeObject> {
  <
    D extends Dependencies = NoDependencies,
    const Dependent extends string = never,
    const Informational extends string = never,
    const Top extends string = 'Ready',
  >(
    options: ShellOptions<T, Dependent, Informational, Top> &
      (
        | ReconcilerFunctions<T, D, NoInfer<Dependent | Informational | Top>>
        | ReconcilerClass<T, NoInfer<Dependent | Informational | Top>>
      ),
  ): Provision;
}

type Functions = ReconcilerFunctions<WithStatus, Dependencies, string>;
type Options = ShellOptions<WithStatus, string, string, string> & (Functions | ReconcilerClass<WithStatus, string>);

const always: Token<Observable<boolean>> = token('', { value: of(true) });

/**
 * The reconciler shell of a kind. `keelson gen` calls this for each kind of a CRD.
 *
 * @example
 * ```ts
 * const replicas = reconcilerFor(Deployment)({
 *   reconcile({ spec }, _injected, { log }) {
 *     log.info('Seen', { replicas: spec?.replicas });
 *   },
 * });
 * ```
 */
export function reconcilerFor<T extends KubeObject>(kind: Kind<T>): ControllerFactory<T> {
  return (options) => controllerOf(kind as Kind<WithStatus>, options as unknown as Options);
}

function controllerOf(kind: Kind<WithStatus>, options: Options): Provision {
  const { name = kind.kind.toLowerCase(), watch = {}, ofClass, workers, whileDeleting, pausable } = options;
  const methods = (options.reconciler?.prototype ?? options) as Partial<Functions>;
  checkOptions(name, options, methods);
  const conditions = conditionSetOf(name, kind, options);
  const finalizer = methods.finalize && finalizerOf(name, kind, options.finalizer);
  const keepsStatus = !!kind.status && (options.status ?? !!(kind.crd ?? conditions ?? kind.status.observedGeneration));
  if (keepsStatus && watch.metadataOnly)
    refuseOption(name, 'it writes status, which "metadataOnly" hides. Watch whole objects, or set "status": false.');
  const subresource = kind.status?.subresource ? 'status' : undefined;
  const onEveryObject = !(methods.filter ?? ofClass ?? watch.selector ?? watch.fields ?? watch.namespace);
  const topConditions = topConditionsOf(kind, watch.cluster, conditions && { type: conditions.top, onEveryObject });

  const provision = provide(token<ShellController>(`controller ${name}`), {
    inject: {
      ...controllerNeeds,
      clock,
      logger,
      controllerRegistry,
      topConditions,
      pool: informerPool,
      cluster: watch.cluster ?? cluster,
      recorder: recorderOf(watch.cluster),
      cache: informer(kind, ownWatch(watch, { finalizer, keepsStatus, ofClass, pausable })),
      enabled: options.enabled ?? always,
      workers: typeof workers === 'object' ? workers : token<number | undefined>('', { value: workers }),
      sources: sourcesOf(name, options.wakeOn),
      make: perRun({ reconciler: reconcilerToken(options) }),
    },
    declares: [
      ...(kind.crd && options.installCrd !== false && !watch.cluster ? [new OwnKind(kind)] : []),
      ...permissionsFor(kind, finalizer ? ['patch'] : [], watch),
      ...permissionsFor(kind, keepsStatus ? ['get'] : [], watch),
      ...permissionsFor(kind, keepsStatus ? ['patch'] : [], { ...watch, subresource }),
    ],
    create: (given) => {
      const observes = !!(methods.observe ?? methods.deleted);
      const eventSource = options.eventSource ?? `${name}-controller`;
      const setup = {
        ...given,
        kind,
        conditions,
        finalizer,
        keepsStatus,
        ofClass,
        eventSource,
        whileDeleting,
        pausable,
      };
      const controller = new ShellController(
        { ...options, name, workers: given.workers, observes },
        { ...setup, reconcilerOf: (run) => given.make(run).reconciler },
      );
      if (finalizer && !methods.filter && !watch.selector && !watch.namespace && !watch.cluster) {
        const objects = resourceName(kind) + (ofClass ? ` of class ${ofClass.name}` : '');
        given.controllerRegistry.claim(`the finalizer ${finalizer} on ${objects}`, 'Give one another "finalizer".');
      }
      return controller;
    },
    start: (controller) => controller.start(),
    stop: (controller) => controller.stop(),
  });
  // A disabled controller may be running in another process, so its top condition stays declared.
  const whenDisabled = provide(token(''), { inject: { topConditions }, create: () => undefined });
  return { ...provision, controller: name, whenDisabled };
}

function reconcilerToken(options: Options): Dependency<AnyReconciler> {
  if (options.reconciler) {
    const instance = token(options.reconciler.name, { scope: 'run', class: options.reconciler });
    return token('', { scope: 'run', inject: { instance }, create: (given) => withPlainMethods(given.instance) });
  }
  const functions = options;
  return token<AnyReconciler, Dependencies>('', {
    scope: 'run',
    inject: functions.inject ?? {},
    // These are methods because esbuild's `keepNames` would redefine the name of an arrow function on every run.
    create: (injected) => ({
      reconcile(object, context) {
        return functions.reconcile(object, injected, context);
      },
      finalize(object, context) {
        return functions.finalize?.(object, injected, context);
      },
      observe(object, context) {
        return functions.observe?.(object, injected, context);
      },
      deleted(key, context) {
        return functions.deleted?.(key, injected, context);
      },
      filter:
        functions.filter && ((object): boolean | Promise<boolean> => functions.filter?.(object, injected) ?? false),
    }),
  });
}

/** What a class can do is read from its prototype, since RBAC rules are made without an instance. */
function withPlainMethods(instance: AnyReconciler): AnyReconciler {
  const field = ['finalize', 'observe', 'deleted'].find((method) => Object.hasOwn(instance, method));
  if (!field) return instance;
  throw new PermanentError(`${instance.constructor.name}.${field} is a field, and would never run. Make it a method.`);
}

function checkOptions(name: string, options: Options, methods: Partial<Functions>): void {
  const refuse = (problem: string): never => refuseOption(name, problem);
  checkControllerOptions(name, options);
  if (typeof methods.reconcile !== 'function') refuse('give it a "reconcile" function, or a class with that method.');
  const ignored = options.reconciler && FUNCTION_OPTIONS.find((option) => options[option] !== undefined);
  if (ignored) refuse(`"${ignored}" has no effect beside a "reconciler" class. Move it into the class.`);
  if (options.ofClass && !(options.ofClass.annotation && options.ofClass.name))
    refuse('"ofClass" needs an "annotation" and a "name".');
  if (options.finalizer && !methods.finalize)
    refuse('it names a finalizer, but has no "finalize" to earn its removal.');
  if (options.whileDeleting && methods.finalize) refuse('"whileDeleting" takes the place of "finalize". Keep one.');
}

function conditionSetOf(name: string, kind: Kind, options: Options): ConditionSet | undefined {
  const { conditions, informational, topCondition, pausable } = options;
  if (!conditions && !informational && !topCondition && !pausable) return undefined;
  const shape = kind.status?.conditions;
  if (!shape || options.status === false) {
    const fix = shape ? 'Remove "status": false.' : `Add status.conditions to the schema of ${kind.kind}.`;
    throw new KeelsonError(`Controller "${name}" has conditions, but nowhere to keep them. ${fix}`);
  }
  const top = topCondition ?? 'Ready';
  return {
    top,
    shape,
    dependents: conditions?.filter((type) => type !== top) ?? [],
    informational: [...(informational ?? []), ...(pausable ? [PAUSED_CONDITION] : [])],
  };
}
