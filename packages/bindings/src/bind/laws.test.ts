import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bindingSets, containersOf, edit, names, podOf, templateOf, workloads } from './fixtures/workloads.js';
import { bind, gainsFirstBinding, readRecord, recordAnnotation, trim } from './index.js';

// Every input is frozen, so each law also shows that none is changed.
const law = (title, check) =>
  it(title, () =>
    fc.assert(
      fc.property(workloads, bindingSets, bindingSets, (original, bindings, others) => {
        const { workload: bound, outcomes, skipped } = bind(original, bindings);
        expect(skipped).toBeUndefined();
        const winners = bindings.filter(({ id }) => outcomes.get(id).state === 'bound');
        check({ original, bindings, others, bound, winners });
      }),
      { seed: 7, numRuns: 200 },
    ),
  );

const isOurs = ({ name }) => /^[abc](\d|-side)/.test(name);

describe('bind', () => {
  law('returns the original when given no bindings, whatever came between', ({ original, bound, others }) => {
    expect(bind(bound, []).workload).toStrictEqual(original);
    expect(bind(bind(bound, others).workload, []).workload).toStrictEqual(original);
  });

  law('adds all that a winner projects, and records the winners', ({ bound, winners }) => {
    expect(readRecord(bound).bindings.map(({ id }) => id)).toEqual(winners.map(({ id }) => id).sort());
    for (const { projection } of winners) {
      const { volumes = [], sidecars = [], env = [], annotations = {}, containers } = projection;
      expect(podOf(bound).volumes ?? []).toEqual(expect.arrayContaining(volumes));
      expect(names(containersOf(bound))).toEqual(expect.arrayContaining(names(sidecars)));
      expect(templateOf(bound).metadata.annotations).toMatchObject(annotations);
      const chosen = podOf(bound).containers.filter(
        ({ name }) => name.startsWith('app') && (containers?.includes(name) ?? true),
      );
      for (const container of chosen) expect(container.env ?? []).toEqual(expect.arrayContaining(env));
    }
  });

  law('changes nothing the second time', ({ bound, bindings }) => {
    expect(bind(bound, bindings)).toMatchObject({ changed: false });
    expect(bind(bound, bindings, { previous: bound }).workload).toBe(bound);
  });

  law('is foretold by gainsFirstBinding', ({ original, bound, bindings }) => {
    expect(gainsFirstBinding(original, bindings)).toBe(bound !== original);
    expect(gainsFirstBinding(bound, bindings)).toBe(false);
  });

  law('does not depend on the order of the bindings', ({ original, bound, bindings }) => {
    expect(bind(original, bindings.toReversed()).workload).toStrictEqual(bound);
  });

  law('gives the same pods whatever was bound before', ({ original, bound, bindings, others }) => {
    expect(podOf(bind(bind(original, others).workload, bindings).workload)).toStrictEqual(podOf(bound));
  });

  law('leaves no trace of a binding that clashes', ({ original, bound, winners }) => {
    expect(bind(original, winners).workload).toStrictEqual(bound);
  });

  law("keeps the user's entries and unknown fields, with our variables first", ({ original, bound }) => {
    expect(podOf(bound).unknown).toEqual(podOf(original).unknown);
    expect((podOf(bound).volumes ?? []).slice(0, podOf(original).volumes?.length ?? 0)).toEqual(
      podOf(original).volumes ?? [],
    );
    for (const { env, volumeMounts, ...rest } of containersOf(original)) {
      const after = containersOf(bound).find(({ name }) => name === rest.name);
      expect(after).toMatchObject(rest);
      expect((after.env ?? []).slice((after.env?.length ?? 0) - (env?.length ?? 0))).toEqual(env ?? []);
      expect((after.volumeMounts ?? []).slice(0, volumeMounts?.length ?? 0)).toEqual(volumeMounts ?? []);
    }
  });

  law('keeps positions when the user adds entries behind ours', ({ bound, bindings }) => {
    const addVolume = (pod) => (pod.volumes = [...(pod.volumes ?? []), { name: 'late' }]);
    const edited = edit(bound, addVolume);
    expect(podOf(bind(edited, bindings).workload)).toEqual(podOf(edited));
    const replaced = edit(bind(bound, []).workload, addVolume);
    expect(podOf(bind(replaced, bindings, { previous: edited }).workload)).toEqual(podOf(edited));
  });

  law('takes what the API server fills in for no drift', ({ bound, bindings }) => {
    const stored = edit(bound, (pod, copy) => {
      for (const volume of pod.volumes ?? []) volume.secret.defaultMode = 420;
      for (const container of containersOf(copy)) {
        container.imagePullPolicy = container.image === 'proxy' ? 'Always' : 'IfNotPresent';
        container.terminationMessagePath = '/dev/termination-log';
        container.resources = container.resources ? { limits: { cpu: '500m', memory: '1Gi' } } : {};
        container.startupProbe &&= { httpGet: { port: 80, path: '/', scheme: 'HTTP' }, periodSeconds: 10 };
        for (const variable of container.env ?? []) if (variable.value === '') delete variable.value;
      }
    });
    expect(bind(stored, bindings).changed).toBe(false);
  });

  law('puts back entries that were removed or edited by hand', ({ bound, bindings }) => {
    const damaged = edit(bound, (pod, copy) => {
      for (const volume of pod.volumes ?? []) if (isOurs(volume)) volume.secret.secretName = 'other';
      for (const container of containersOf(copy)) {
        if (isOurs(container)) container.command = ['sh'];
        if (container.env?.some(isOurs)) container.env = container.env.filter((variable) => !isOurs(variable));
        if (container.volumeMounts?.some(isOurs))
          container.volumeMounts = container.volumeMounts.filter((mount) => !isOurs(mount));
      }
    });
    expect(podOf(bind(damaged, bindings).workload)).toEqual(podOf(bound));
  });

  law('finds its entries when the template has lost its record', ({ bound, bindings }) => {
    const lost = edit(bound, (_, copy) => delete templateOf(copy).metadata?.annotations?.[recordAnnotation]);
    expect(templateOf(bind(lost, bindings, { previous: bound }).workload)).toEqual(templateOf(bound));
    // A custom resource may have pruned it.
    expect(templateOf(bind(lost, bindings).workload)).toEqual(templateOf(bound.kind === 'App' ? lost : bound));
  });

  law('leaves kept bindings as they are', ({ original, bound, winners }) => {
    expect(bind(bound, [], { keep: () => true }).changed).toBe(false);
    expect(bind(bound, winners.slice(1), { keep: () => true }).changed).toBe(false);
    const unresolved = winners.map(({ id }) => ({ id }));
    expect(bind(original, unresolved, { previous: bound }).workload).toEqual(bound);
  });

  law('judges a trimmed workload as it does the whole', ({ original, bound, bindings, others }) => {
    for (const [workload, given] of [
      [original, bindings],
      [bound, bindings],
      [bound, others],
    ]) {
      const { changed, outcomes } = bind(workload, given);
      expect(bind(trim(workload), given)).toMatchObject({ changed, outcomes });
    }
  });
});
