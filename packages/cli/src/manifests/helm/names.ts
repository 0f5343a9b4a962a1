/** Stands for the namespace of the release in a chart's `files/`, and in the flags that a chart is generated with. */
export const RELEASE_NAMESPACE = 'helm-release-namespace';

/** With the value `keep`, Helm never deletes the object. */
export const KEEP = 'helm.sh/resource-policy';

/** On a release's ServiceAccount: the CRDs that are part of the release, separated by commas. */
export const RELEASE_CRDS = 'keelson.dev/release-crds';
