import { createHash } from 'node:crypto';
import type { Draft, Frozen } from 'keelson';
import type { ConfigMap, Deployment } from 'keelson/kinds';
import type { Site } from './generated/site.js';

export function deploymentFor({ metadata, spec }: Site, { data, binaryData }: Frozen<ConfigMap>): Draft<Deployment> {
  // A name can be too long for a label's value.
  const labels = { 'example.com/site': metadata.uid ?? '' };
  // Pods roll only when their template changes, so it carries a digest of the files.
  const digest = createHash('sha256').update(JSON.stringify({ data, binaryData })).digest('hex');
  return {
    metadata: { name: metadata.name },
    spec: {
      replicas: spec.replicas,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, annotations: { 'example.com/content-digest': digest } },
        spec: {
          containers: [
            {
              name: 'web',
              image: 'nginxinc/nginx-unprivileged:1.28',
              ports: [{ name: 'http', containerPort: 8080 }],
              volumeMounts: [{ name: 'content', mountPath: '/usr/share/nginx/html', readOnly: true }],
            },
          ],
          volumes: [{ name: 'content', configMap: { name: spec.content } }],
        },
      },
    },
  };
}
