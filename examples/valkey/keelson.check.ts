import { isRecord } from 'keelson';
import type { CheckOptions } from 'keelson/testing';
import { FakeServers } from './fake-servers.js';

const options: CheckOptions<FakeServers> = {
  outside: {
    create: () => new FakeServers(),
    state: (fake, cluster) => ({ primaries: fake.primaries(cluster), served: fake.served(cluster) }),
  },
  containers: { exec: (request, state) => state.outside.exec(request, state) },
  // Which server is the primary depends on which have failed.
  normalize(object) {
    if ('status' in object && isRecord(object.status)) delete object.status['primary'];
    if (object.kind === 'Service' && 'spec' in object && isRecord(object.spec)) delete object.spec['selector'];
  },
};

export default options;
