/** Stands for the namespace of the release in a chart's `files/`, and in the flags that a chart is generated with. */
export const RELEASE_NAMESPACE = 'helm-release-namespace';
