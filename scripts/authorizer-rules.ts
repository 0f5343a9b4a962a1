// Keeps the tables of the seed authorizer's manual page equal to its rules.
import { readFileSync, writeFileSync } from 'node:fs';
import { READ, RULES } from '../packages/gardener/src/authorizer/rules/table.js';
import { markdownTable } from './markdown-table.js';

const PAGE = 'docs/seed-authorizer-rules.md';
const [BEGIN, END] = ['<!-- rules: written by `npm run generate` -->', '<!-- end of rules -->'];

const verbs = (listed: readonly string[] = []): string => listed.join(', ').replace(READ.join(', '), 'read');

function tables(): string[] {
  const rules = RULES.map((rule) => [
    rule.groups.map((group) => `\`${group ? `${rule.resource}.${group}` : rule.resource}\``).join(', '),
    verbs(rule.always),
    verbs(rule.restricted),
    verbs(rule.related),
    rule.subresources?.join(', ') ?? '',
  ]);
  const exceptions = RULES.flatMap(
    (rule) => rule.exceptions?.map((one) => [`\`${rule.resource}\``, verbs(one.verbs), one.description]) ?? [],
  );
  return [
    markdownTable(['Resource', 'Always', 'With the flag', 'If related', 'Subresources'], rules),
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
