import { CertificationRequest, type CertificationRequestInfo } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import { Extensions, id_ce_subjectAltName, SubjectAlternativeName } from '@peculiar/asn1-x509';
import { seedOfUser, SEEDS_GROUP } from './names.js';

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

/** The Seed whose gardenlet's client certificate is asked for, if the request (PEM in base64) is for nothing else. */
export function requestedSeed(request = '', usages: readonly string[] = []): string | undefined {
  if (usages.length !== USAGES.length || !USAGES.every((usage) => usages.includes(usage))) return undefined;
  const [, label, body = ''] = PEM.exec(Buffer.from(request, 'base64').toString()) ?? [];
  if (label !== 'CERTIFICATE REQUEST') return undefined;
  try {
    const info = AsnConvert.parse(Buffer.from(body, 'base64'), CertificationRequest).certificationRequestInfo;
    const groups = subjectValues(info, ORGANIZATION);
    if (groups.length !== 1 || groups[0] !== SEEDS_GROUP || namesHosts(info)) return undefined;
    // Of several common names, Kubernetes takes the last.
    return seedOfUser(subjectValues(info, COMMON_NAME).at(-1));
  } catch {
    // What does not parse asks for no Seed.
    return undefined;
  }
}
