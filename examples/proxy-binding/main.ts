// A binding kind of your own: a ProxyBinding sends the outgoing requests of workloads through an HTTP proxy.
import { main, program } from 'keelson';
import { bindingStatusSchema, defineBinding, subjectSchema } from 'keelson/bindings';
import { customKind } from 'keelson/schema';
import { z } from 'zod';

const ProxyBinding = customKind({
  group: 'example.com',
  version: 'v1',
  kind: 'ProxyBinding',
  plural: 'proxybindings',
  spec: z.object({ subject: subjectSchema, url: z.url(), except: z.array(z.string()).default(['.cluster.local']) }),
  status: bindingStatusSchema,
});

const proxies = defineBinding(ProxyBinding, {
  project: ({ spec }) => ({
    env: [
      { name: 'HTTPS_PROXY', value: spec.url },
      { name: 'NO_PROXY', value: spec.except.join(',') },
    ],
  }),
});

main(program('proxy-bindings', [proxies]));
