import { ConfigMap, Deployment } from '@keelson/kube/kinds';
import { created, objectOf, updated } from './row.js';

const metadata = { name: 'web' };

created(Deployment, { metadata, spec: { template: { spec: { containers: [{ image: 'nginx' }] } } } });
created(ConfigMap, { metadata: { generateName: 'web-' } });
updated(ConfigMap, { metadata: { name: 'web', labels: { old: null } }, data: null });
updated(ConfigMap, { metadata, data: { id: /^disk-/ } });

// @ts-expect-error A misspelt field.
created(Deployment, { metadata, spec: { replica: 1 } });
// @ts-expect-error A field of the wrong type.
updated(Deployment, { metadata, spec: { replicas: '1' } });
// @ts-expect-error An update names its object.
updated(ConfigMap, { metadata: { generateName: 'web-' } });
// @ts-expect-error An object to start from is whole.
objectOf(Deployment, { metadata, spec: { replicas: 1 } });
