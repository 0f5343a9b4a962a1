import { CertificationRequest, type CertificationRequestInfo } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import { Extensions, id_ce_subjectAltName, SubjectAlternativeName } from '@peculiar/asn1-x509';
import { after, SEED_USER_PREFIX, SEEDS_GROUP } from './names.js';
import { clusterVertex, vertexIn, type Vertex } from './vertex.js';

const USAGES = ['client auth', 'digital signature', 'key encipherment'];
const [COMMON_NAME, ORGANIZATION, EXTENSION_REQUEST] = ['2.5.4.3', '2.5.4.10', '1.2.840.113549.1.9.14'];
const PEM = /-----BEGIN ([A-Z ]+)-----([^-]*)-----END \1-----/;

const subjectValues = ({ subject }: CertificationRequestInfo, oid: string): string[] =>
  [...subject].flatMap((names) => [...names].filter(({ type }) => type === oid).map(({ value }) => value.toString()));

const namesHosts = ({ attributes }: CertificationRequestInfo): boolean =>
  [...(attributes ?? [])]
    .flatMap(({ type, values }) => (type === EXTENSION_REQUEST ? values : []))
    .flatMap((value) => Array.from(AsnConvert.parse(value, Extensions)))
    .filter(({ extnID }) => extnID === id_ce_subjectAltName)
    .flatMap(({ extnValue }) => Array.from(AsnConvert.parse(extnValue, SubjectAlternativeName)))
    .some((name) => (name.dNSName ?? name.rfc822Name ?? name.iPAddress) !== undefined);

function clusterOf(group: string | undefined, user: string | undefined): Vertex | undefined {
  if (group === SEEDS_GROUP) return clusterVertex('Seed', after(SEED_USER_PREFIX, user));
  const [namespace, name, ...more] = after('gardener.cloud:system:shoot:', user)?.split(':') ?? [];
  return group === 'gardener.cloud:system:shoots' && more.length === 0 ? vertexIn(namespace, 'Shoot', name) : undefined;
}

/** The Seed or self-hosted Shoot whose gardenlet's client certificate is asked for, if the request (PEM in base64) is for nothing else. */
export function requestedCluster(request = '', usages: readonly string[] = []): Vertex | undefined {
  if (new Set(usages).size !== USAGES.length || !USAGES.every((usage) => usages.includes(usage))) return undefined;
  const [, label, body = ''] = PEM.exec(Buffer.from(request, 'base64').toString()) ?? [];
  if (label !== 'CERTIFICATE REQUEST') return undefined;
  try {
    const info = AsnConvert.parse(Buffer.from(body, 'base64'), CertificationRequest).certificationRequestInfo;
    const groups = subjectValues(info, ORGANIZATION);
    if (groups.length !== 1 || namesHosts(info)) return undefined;
    // Of several common names, Kubernetes takes the last.
    return clusterOf(groups[0], subjectValues(info, COMMON_NAME).at(-1));
  } catch {
    // What does not parse asks for nothing.
    return undefined;
  }
}
