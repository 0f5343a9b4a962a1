// Keeps the tables of the seed authorizer's manual page equal to its rules.
import { readFileSync, writeFileSync } from 'node:fs';
import { GARDENER_VERSION, READ, RULES, type Access } from '../packages/gardener/src/authorizer/rules/table.js';
import { markdownTable } from './markdown-table.js';

const PAGE = 'docs/seed-authorizer-rules.md';
const [BEGIN, END] = ['<!-- rules: written by `npm run generate` -->', '<!-- end of rules -->'];

const verbs = (listed: readonly string[] | 'all' = []): string =>
  listed === 'all' ? listed : listed.join(', ').replace(READ.join(', '), 'read');

const selectorOf = ({ selector }: Access): string =>
  selector === 'label' ? 'label' : selector ? `\`${selector.field}\`` : '';

function tables(): string[] {
  const rows = RULES.flatMap((rule): [string, Access][] => {
    const name = `\`${rule.resource}\`${rule.namespace ? ` in \`${rule.namespace}\`` : ''}`;
    return rule.extension
      ? [
          [`${name} (gardenlets)`, rule],
          [`${name} (extensions)`, rule.extension],
        ]
      : [[name, rule]];
  });
  const rules = rows.map(([name, access]) => [
    name,
    verbs(access.always),
    verbs(access.restricted),
    verbs(access.related),
    selectorOf(access),
    access.subresources?.join(', ') ?? '',
  ]);
  const exceptions = rows.flatMap(
    ([name, access]) => access.exceptions?.map((one) => [name, verbs(one.verbs), one.description]) ?? [],
  );
  return [
    `These are the rules of Gardener ${GARDENER_VERSION}.`,
    markdownTable(['Resource', 'Always', 'With the flag', 'If related', 'Selector', 'Subresources'], rules),
    markdownTable(['Exception for', 'Verbs', 'Objects'], exceptions),
  ];
}

/** Writes the tables, or with `check` only compares them. Returns what is wrong. */
export function generateAuthorizerRules(check: boolean): string[] {
  const page = readFileSync(PAGE, 'utf8').replaceAll('\r\n', '\n');
  const [begin, end] = [page.indexOf(BEGIN), page.indexOf(END)];
  if (begin < 0 || end < begin) return [`${PAGE} has no place for the rules. Add ${BEGIN} and ${END}.`];
  const current = [page.slice(0, begin) + BEGIN, ...tables(), page.slice(end)].join('\n\n');
  if (current === page) return [];
  if (check) return [`${PAGE} does not show the authorizer's rules. Run \`npm run generate\`.`];
  writeFileSync(PAGE, current);
  return [];
}
